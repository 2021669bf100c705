"""The `notes` command."""
