"""Decides what one PyTorch version gets: signatures, routes and adapters."""
