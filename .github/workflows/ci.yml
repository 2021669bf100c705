name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # All of .ci/run, with a cache server of its own on loopback.
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: .ci/run

  # The real rule sets, which need the Bazel Central Registry.
  bcr:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.x, 8.x, 9.x]
    env:
      # ./bazelw hands over to the runner's Bazelisk, which reads this.
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: ./bazelw test --config=bcr --config=cpu //...
      - name: A root module whose default Python is not ours
        working-directory: .ci/dependent
        run: |
          sed -i 's/"3.11"/"3.13"/' MODULE.bazel
          ../../bazelw test --config=bcr //...
      - name: The example
        working-directory: examples
        run: ../bazelw test --config=bcr --config=cpu //...

  # The team's cache, if the repository names one. Pull requests read; only main writes.
  shared-cache:
    if: vars.KERNELWORKS_REMOTE_CACHE != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      KERNELWORKS_REMOTE_CACHE: ${{ vars.KERNELWORKS_REMOTE_CACHE }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - if: github.event_name == 'pull_request'
        run: ./bazelw test --config=remote-cache //...
        env:
          KERNELWORKS_REMOTE_CACHE_TOKEN: ${{ secrets.REMOTE_CACHE_READ_TOKEN }}
      - if: github.event_name == 'push'
        run: ./bazelw test --config=remote-cache --remote_upload_local_results //...
        env:
          KERNELWORKS_REMOTE_CACHE_TOKEN: ${{ secrets.REMOTE_CACHE_WRITE_TOKEN }}
