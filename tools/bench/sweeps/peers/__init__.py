"""The other libraries that a sweep times."""
