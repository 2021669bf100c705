"""Turn a library's page, header or YAML file into claims about types."""
