"""Readers of what benchmarks print and store."""
