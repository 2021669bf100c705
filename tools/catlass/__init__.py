"""Turns tile search spaces into kernel instances and their registration code."""
