"""Times our kernels and their peers, sample by sample."""
