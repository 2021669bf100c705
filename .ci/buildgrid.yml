# A cache-only BuildGrid on loopback, for .ci/remote-cache.
server:
  - !channel
    address: !expand-vars 127.0.0.1:$CACHE_PORT
    insecure-mode: true

authorization:
  method: none

storages:
  - !disk-storage &storage
    path: !expand-vars $CACHE_STORAGE

caches:
  - !lru-action-cache &actions
    storage: *storage
    max-cached-refs: 100000
    cache-failed-actions: false

instances:
  - name: ""
    services:
      - !action-cache
        cache: *actions
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage

thread-pool-size: 200
