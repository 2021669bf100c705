#!/bin/sh
# Tests the CUDA and Triton libraries on this host's GPU, then times them. See docs/gpu.md.
# Exits 0 if all went well, 1 if anything failed, and 3 if there is no GPU.
set -u

usage() {
  cat <<END
usage: $0 [--seconds=N] [--rehearse=EMULATOR] [FOLDER]
Results go to FOLDER (default: gpu-results). PYTHON names an interpreter with PyTorch.
  --seconds=N          the limit for the whole run (default: 600)
  --rehearse=EMULATOR  no GPU: use the emulated programs in that folder, and PyTorch on the CPU
END
}

here=$(dirname "$(readlink -f "$0")")
python=${PYTHON:-python3}
results= seconds=600 emulator=
for word; do
  case $word in
    --help) usage; exit ;;
    --seconds=*[!0-9]*) usage >&2; exit 2 ;;
    --seconds=[1-9]*) seconds=${word#*=} ;;
    --rehearse=?*) emulator=${word#*=} ;;
    -*) usage >&2; exit 2 ;;
    *) [ -z "$results" ] || { usage >&2; exit 2; }; results=$word ;;
  esac
done
results=${results:-gpu-results}
mkdir -p "$results" && work=$(mktemp -d "$results/.run.XXXXXX") && mkdir "$work/files" || exit 1
files=$work/files

if [ -z "$emulator" ]; then
  programs=$here conformance=$here/conformance device=cuda size=
  sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
  triton_cases="ragged grouped causal late_nan padded long_sparse pages block_masks split group_"
  products="4096x4096x4096 8192x8192x8192 1024x1024x1024 16x4096x4096"
  attention="--heads=16 --seq=16384" framed="--seq=118806"
else
  programs=$emulator conformance=$emulator/conformance_emulated device=cpu size=--small sanitizer=
  triton_cases=negative_scale
  products=32x32x32 attention="--heads=1 --seq=256 --repetitions=1" framed=$attention
  export KERNELWORKS_CUDA_LIBRARY="$emulator/libemulated.so" LD_LIBRARY_PATH="$emulator"
fi
export PYTHONPATH="$here${PYTHONPATH:+:$PYTHONPATH}" PYTHONDONTWRITEBYTECODE=1

# Each phase must end by its share of the time, and gets what earlier ones left.
start=$(date +%s)
phase() {
  echo "== $1" >&2
  deadline=$((start + seconds * $2 / 100))
}

record() { printf '%-78s %-7s %4s s\n' "$1" "$2" "$3" >>"$work/rows"; }

# Runs a command in a process of its own, so that a fault or a hang there costs no other result.
# Status 3 means that it lacks hardware or a package.
group() {
  name=$1 began=$(date +%s)
  shift
  limit=$((deadline - began < seconds / 5 ? deadline - began : seconds / 5))
  [ -e "$work/stop" ] && limit=0
  [ "$limit" -gt 0 ] || { record "$name" NO-TIME 0; return; }
  timeout --kill-after=5 "$limit" "$@" >"$files/$name.log" 2>&1 &
  echo $! >"$work/$name.pid"
  wait $! 2>>"$files/$name.log"
  case $? in
    0) verdict=PASS ;;
    1) verdict=FAIL ;;
    3) verdict=SKIP ;;
    124 | 137) verdict=TIMEOUT ;;
    *) verdict=CRASH ;;
  esac
  rm "$work/$name.pid"
  record "$name" $verdict $(($(date +%s) - began))
}

# What was done is kept, however the run ends.
finish() {
  wait
  touch "$work/rows"
  {
    [ -z "$emulator" ] || echo "REHEARSAL on the CPU and the emulator: no time below is a GPU's."
    sort "$work/rows"
    cat "$files/ratios.txt" 2>/dev/null
  } | tee "$files/table.txt"
  archive=$results/kernelworks_gpu_results.tar.gz
  tar -czf "$archive" -C "$files" . && mv -f "$files"/* "$results" || exit 1
  failed=$(sort "$work/rows" | awk '$2 != "PASS" && $2 != "SKIP" { printf " %s", $1 }')
  rm -r "$work"
  if [ -n "$failed" ]; then
    echo "FAILED:$failed. The results are in $archive."
    exit 1
  fi
  [ "$1" != 0 ] || echo "All passed${emulator:+ in rehearsal}. The results are in $archive."
  exit "$1"
}
interrupt() {
  trap '' INT TERM HUP
  touch "$work/stop"
  cat "$work"/*.pid 2>/dev/null | xargs -r kill 2>/dev/null
  record interrupted FAIL 0
  finish 1
}
trap interrupt INT TERM HUP

# An AMD GPU has only Triton's kernels. In a rehearsal, its interpreter takes those of sm90.
kernels=$(timeout 60 "$conformance" --backend=cuda --list 2>"$files/tests.log")
status=$?
host="$here/kernelworks/native/kernels/triton/host.py"
[ -z "$emulator" ] || export TRITON_INTERPRET=1
chip=$(timeout 60 "$python" "$host" 2>"$files/triton.log") && chip=${chip:-sm90}
if [ $status != 0 ] && { [ $status != 3 ] || [ -z "$chip" ]; }; then
  cat "$files/tests.log" >&2
  [ $status = 3 ] && echo "SKIP the benchmarks: there is no GPU to time" && finish 3
  record tests FAIL 0
  finish 1
fi
[ -n "$chip" ] || echo "SKIP Triton: $(tail -n 1 "$files/triton.log")"
in_triton=$([ -z "$chip" ] || "$python" "$host" "$here/conformance" --backend=triton --list |
  grep -e "_${chip}_bf16_d128_" -e "_${chip}_fp16_d64_")
[ -n "$kernels" ] || sanitizer= products=
{ timeout 10 nvidia-smi || timeout 10 rocm-smi; } >"$files/machine.txt" 2>&1

# The references are computed on the host, so several kernels are tested at once.
phase "Conformance, a process for each kernel" 35
lanes=$(($(nproc) < 12 ? $(nproc) : 12))
for lane in $(seq "$lanes"); do
  for kernel in $(printf '%s\n' $in_triton $kernels | awk "NR % $lanes == $lane - 1"); do
    case $kernel in
      # Triton compiles anew for each set of options, so it gets only the fixed cases.
      triton*) group "test_$kernel" "$python" "$host" "$here/conformance" --backend=triton $size \
        "--only=$(printf "$kernel/%s\n" $triton_cases | paste -sd,)" ;;
      *) group "test_$kernel" "$conformance" --backend=cuda $size "--only=$kernel/" ;;
    esac
  done &
done
wait
cat "$files"/test_*.log >"$files/tests.log"
grep -q '^test_.* PASS ' "$work/rows" || record tests FAIL 0

unset TRITON_INTERPRET

phase compute-sanitizer 48
for tool in memcheck racecheck synccheck; do
  [ -n "$sanitizer" ] || { record "sanitizer_$tool" SKIP 0; continue; }
  group "sanitizer_$tool" "$sanitizer" --tool $tool --error-exitcode 1 "$conformance" \
    --backend=cuda --small --only=/ragged,/padded_keys,/unchecked,/any_form_0,/linear_gelu &
done
wait

phase PyTorch 62
"$python" -c "import torch; assert '$device' == 'cpu' or torch.cuda.is_available()" \
  >"$files/torch.log" 2>&1 || python=
[ -n "$python" ] || echo "SKIP PyTorch: set PYTHON to an interpreter whose PyTorch sees the GPU"
for check in ${chip:+triton} ${kernels:+autocast backward compile graph_replay layers new_thread \
  side_stream small_operators}; do
  [ -n "$python" ] || { record "torch_$check" SKIP 0; continue; }
  group "torch_$check" "$python" "$here/torch_checks.py" $device $check &
done
wait

# PyTorch's wheels bring a cuBLAS, which serves when the host has none.
for folder in $([ -z "$python" ] || "$python" -c 'import nvidia; print(*nvidia.__path__)' 2>/dev/null); do
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder/cu13/lib:$folder/cublas/lib"
done

# Each benchmark verifies a kernel again before it times it.
bench() {
  name=$1 program=$2
  shift 2
  group "$name" "$programs/$program" --backend=cuda --json="$files/$name.json" "$@"
}

phase Timings 97
# A kernel that has just faulted would take its rivals' timings with it.
sound=$(awk '/^test_.*attention_([a-z]+[0-9][0-9a]+_)?bf16_d128.* PASS / { print substr($1, 6) }' "$work/rows" | sort)
for task in forward ${chip:+decode backward}; do
  [ -n "$python" ] || { record "attention_$task" SKIP 0; continue; }
  group "attention_$task" "$python" "$here/timings.py" attention $device "$files/peers_$task.json" \
    $([ $task != forward ] || echo $sound)
done
for product in $products; do
  m=${product%%x*} n=${product##*x}
  for layout in row column; do
    bench "gemm_${m}_$layout" gemm_bench --m="$m" --n="$n" --k="$n" --B=bf16:$layout \
      --kernels=bf16_row_$layout --output="$files/gemm_${m}_$layout.csv"
  done
done
if [ -n "$kernels" ]; then
  sound=$(echo "$sound" | grep -v triton | paste -sd,)
  bench attention attention_bench $attention --frame=none --sparsity=0,0.5,0.9 ${sound:+--kernels=$sound}
  bench attention_framed attention_bench $framed --sparsity=0,0.5,0.9
fi
[ -z "$python" ] || "$python" "$here/timings.py" ratios "$files" >"$files/ratios.txt" ||
  record ratios FAIL 0
finish 0
