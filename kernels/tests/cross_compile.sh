#!/usr/bin/env bash
# Builds a static Arm program. usage: cross_compile.sh COMPILER OUTPUT SET=FLAGS... -- FILE...
set -euo pipefail
compiler=$1 output=$2
shift 2
declare -A flags_of
while [[ $1 != -- ]]; do
  flags_of[${1%%=*}]=${1#*=}
  shift
done
shift
objects=$(mktemp -d)
trap 'rm -r "$objects"' EXIT

for file in "$@"; do
  case $file in
    *.h) ;;
    */primitives.cc | */leaves.cc | */tiles_*)
      for isa in "${!flags_of[@]}"; do
        [[ $file != */tiles_* || $file == */tiles_${isa}_[0-9]*.cc ]] || continue
        echo "-O2 ${flags_of[$isa]} -c $file -o $objects/${file//\//_}.$isa.o"
      done
      ;;
    */listed_*)
      isa=$(basename "${file##*/listed_}" .cc)
      [[ ! -v flags_of[$isa] ]] || echo "-O2 -fno-weak ${flags_of[$isa]} -c $file -o $objects/$isa.o"
      ;;
    *) echo "-O1 -c $file -o $objects/${file//\//_}.o" ;;
  esac
done | xargs -P 2 -L 1 "$compiler" -std=c++17 -Wall -Werror -Wno-psabi -I.
"$compiler" -static -s -pthread -Wl,--no-warnings -o "$output" "$objects"/*.o
