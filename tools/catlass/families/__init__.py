"""Families that are declared in YAML, beside their kernels. docs/extending.md has the form."""
