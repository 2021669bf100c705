"""Formats and checks this repository. Not installed."""
