"""Types, levels, tables and the catalog of libraries: what every command shares."""
