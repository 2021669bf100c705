"""From the calls of a program to a selection of kernels for them."""
