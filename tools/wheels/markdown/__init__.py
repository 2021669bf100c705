"""Reading and editing Markdown in place, for `readme` and `notes`."""
