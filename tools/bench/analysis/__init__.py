"""Pure functions from results to comparisons, curves and tables."""
