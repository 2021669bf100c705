"""The `missing` command."""
