"""Kernelworks: generators, benchmarks and audits for teams that ship kernel libraries."""

__version__ = "0.1.0"
