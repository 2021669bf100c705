"""Reads the YAML files into records that know their place."""
