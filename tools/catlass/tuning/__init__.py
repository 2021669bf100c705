"""From estimates and timings to the few kernels that serve a user's shapes."""
