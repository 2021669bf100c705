"""The `check` and `audit` commands: compare, report and patch."""
