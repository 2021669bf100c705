"""Generates a dispatcher over DLPack tensors, its Python extension and its typed entry points."""
