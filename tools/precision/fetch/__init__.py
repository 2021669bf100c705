"""The `fetch` command: finds the files of a release, and keeps them in a folder."""
