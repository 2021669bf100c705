#!/usr/bin/env bash
# `catlass check` with the build's clang and headers. usage: check.sh CLANG HEADER ARGUMENT...
set -eu
exec "$PWD/tools/catlass/catlass" check --compiler="$(readlink -f "$1")" --headers-dir="$PWD/${2%/catlass/*}" "${@:3}"
