#!/bin/sh
# Tests the CUDA library on this host's GPU, then times it. Results go to FOLDER.
# usage: run.sh [FOLDER]     PYTHON names an interpreter with PyTorch; the default is python3.
# Exits 0 if all went well, 1 if anything failed, and 3 if there is no GPU.
set -u

here=$(dirname "$(readlink -f "$0")")
results=${1:-gpu-results}
python=${PYTHON:-python3}
case $#:$results in
  [01]:[!-]*) ;;
  *) echo "usage: $0 [FOLDER]" >&2; exit 2 ;;
esac
mkdir -p "$results" || exit 1

# Shows and keeps a command's output, and returns its status.
step() {
  name=$1
  shift
  echo "== $name"
  { "$@" 2>&1; echo $? >"$results/.status"; } | tee "$results/$name.log"
  set -- "$(cat "$results/.status")"
  rm -f "$results/.status"
  return "$1"
}

failed=
step tests "$here/conformance" --backend=cuda
case $? in
  0) ;;
  3) echo "SKIP the benchmarks: there is no GPU to time"; exit 3 ;;
  *) failed=" tests" ;; # Each benchmark verifies a kernel again before it times it.
esac

# PyTorch's wheels bring a cuBLAS, which serves when the host has none.
for folder in $("$python" -c 'import nvidia; print(*nvidia.__path__)' 2>/dev/null); do
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder/cu13/lib:$folder/cublas/lib"
done

bench() {
  name=$1 program=$2
  shift 2
  step "$name" "$here/$program" --backend=cuda --json="$results/$name.json" "$@" ||
    failed="$failed $name"
}

for size in 4096 8192; do
  for layout in row column; do
    bench "gemm_${size}_$layout" gemm_bench --m=$size --n=$size --k=$size --B=bf16:$layout \
      --kernels=bf16_row_$layout --output="$results/gemm_${size}_$layout.csv"
  done
done
bench attention attention_bench --seq=8192,32768 --frame=none --sparsity=0,0.5,0.9
bench attention_framed attention_bench --seq=118806 --sparsity=0,0.5,0.9

step sdpa "$python" "$here/sdpa.py" "$results/attention.json" "$results/attention_framed.json"
case $? in
  0) ;;
  3 | 127) echo "SKIP sdpa: set PYTHON to an interpreter whose PyTorch sees the GPU" ;;
  *) failed="$failed sdpa" ;;
esac

if [ -n "$failed" ]; then
  echo "FAILED:$failed"
  exit 1
fi
echo "All passed. The results are in $results."
