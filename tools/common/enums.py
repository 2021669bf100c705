"""Enums whose members are also their own text."""

import enum


class TextEnum(str, enum.Enum):
    """What `enum.StrEnum` is from Python 3.11."""

    def __str__(self) -> str:
        return str.__str__(self)
