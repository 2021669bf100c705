"""Reads a schema out of a YAML value, with errors that point into the file."""

from ..fields import Reader
from ..snippet import Snippet
from .model import Schema
from .parser import SchemaError, parse_schema
from .rules import violations


def read_schema(reader: Reader, snippet: Snippet) -> Schema | None:
    """The schema that `snippet` holds, if it is valid."""
    try:
        schema = parse_schema(snippet.text)
    except SchemaError as error:
        errors = [error]
    else:
        if not (errors := list(violations(schema))):
            return schema
    for found in errors:
        reader.error(str(found), snippet.at(found.offset))
    return None
