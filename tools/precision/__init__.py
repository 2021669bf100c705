"""Audits ROCm's precision table against what each library says itself."""
