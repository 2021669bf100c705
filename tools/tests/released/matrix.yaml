format_version: 1
matrix:
  - package: tile_attn
    platform: [linux_x86_64, win_amd64]
    version: 1.1.0
    python: [3.10, 3.13t]
    torch: 2.9
    cuda: [12.8]
    cxx11abi: [true]
  - {package: tile_attn, python: 3.10, rocm: 7.0}
  - {package: tile_attn, cann: 8.5}
exclude:
  - {platform: win_amd64, python: 3.13t}
