#!/bin/sh
# usage: pack.sh ARCHIVE FILE...    The same files give the same bytes.
set -eu
archive=$1
shift
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/kernelworks_gpu

for file; do
  case /$file in
    */licenses/*) to=LICENSE.${file##*/} ;;
    */worker.py | */torch_peers.py) to=${file##*/} ;;
    */kernels/ops/* | */kernels/python/* | */kernels/triton/* | */kernelworks.h) to=kernelworks/native/kernels/${file##*kernels/} ;;
    */tools/*) to=kernelworks/${file##*tools/} ;;
    *) to=${file##*/} ;;
  esac
  install -D -m 755 "$file" "$root/$to"
done
# Where the package looks for it, and where a C program would.
ln -s ../../libkernelworks_cuda.so ../../libkernelworks_triton.so "$root/kernelworks/native"
ln -s kernelworks/native/kernels/kernelworks.h "$root"

tar --create --sort=name --format=gnu --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=755 \
  --directory="$stage" kernelworks_gpu | gzip -n >"$archive"
