#!/usr/bin/env bash
# Builds a static Arm program. usage: cross_compile.sh COMPILER OUTPUT FILE...
set -euo pipefail
compiler=$1 output=$2
shift 2
objects=$(mktemp -d)
trap 'rm -r "$objects"' EXIT

for file in "$@"; do
  case $file in
    *.h | */tiles_avx*) continue ;;
    */primitives.cc) sets="neon portable" ;;
    */tiles_neon_*) sets=neon ;;
    *) sets=portable ;;
  esac
  for isa in $sets; do
    "$compiler" -std=c++17 -O2 -Wall -Werror -Wno-psabi -I. "-DKW_ISA=$isa" "-DKW_ISA_${isa^^}" \
      -c "$file" -o "$objects/${file//\//_}.$isa.o"
  done
done
"$compiler" -static -s -pthread -o "$output" "$objects"/*.o
