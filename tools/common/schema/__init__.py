"""The language of operator schemas: its model, parser and rules."""
