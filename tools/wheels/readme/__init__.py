"""The `readme` command."""
