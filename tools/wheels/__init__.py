"""From a release's assets to README tables, a package index, and the right wheel."""
