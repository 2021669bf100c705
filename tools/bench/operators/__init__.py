"""The `op` command: verifies and times any Python callable, by its entry in an operator list."""
