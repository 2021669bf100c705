#!/bin/sh
# Stands in for bisheng. Its output holds the command lines that led to it.
for argument; do output=$argument; done
for argument; do
  case $argument in "$output") ;; *.o) cat "$argument" ;; esac
done >"$output"
echo "$@" >>"$output"
