"""From search spaces and name filters to the list of kernels."""
