"""Runs, plots, compares and reports kernel benchmarks."""
