"""The `pick` command."""
