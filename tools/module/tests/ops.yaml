format_version: 1
namespace: serving
operators:
  - func: write_cache(Tensor keys, Tensor(a!) cache, Tensor slots, float scale=1.0) -> ()
    tensors:
      keys: {shape: "(tokens, heads, size)", dtype: [float32, bfloat16], contiguous: rows}
      cache:
        shape: (places, heads*size)
        dtype: [keys, float8_e4m3fn, float8_e5m2]
        contiguous: rows
      slots: {shape: (tokens), dtype: int64, values: reference.distinct_slots}
    requires: tokens <= places
    reference: reference.write_cache
    cases: [{tokens: [1, 64], heads: 8, size: 64, places: 256, scale: 0.5}]
    families:
      - {backend: cpu, kernel: WriteCache, source: kernels.h, axes: {isa: [portable, avx2]}}
      - backend: cuda
        kernel: WriteCacheCuda
        source: kernels.cuh
        axes: {threads: 64}
        grid: tokens
        block: threads

  - func: top_k(Tensor x, int k) -> (Tensor values, Tensor indices)
    tensors:
      x: {shape: "(rows, width)", dtype: float32}
      values: {shape: "(rows, k)", dtype: x}
      indices: {shape: "(rows, k)", dtype: int64}
    requires: k <= width
    reference: reference.top_k
    cases: [{rows: 4, width: 1000, k: [1, 50]}]
    families:
      - {backend: cpu, name: first, kernel: First, source: kernels.h, takes: k == 1, axes: {isa: portable}}
      - {backend: cpu, name: sorted, kernel: Sorted, source: kernels.h, workspace: 8 * width, axes: {isa: portable}}
