"""Operator schemas to C++ declarations, dispatchers and adapters."""
