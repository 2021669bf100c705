"""Maps the many spellings of a type to the name that the precision table uses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ...common.diagnostics import Location
from .claims import Mention

Aliases = Mapping[str, tuple[str, ...]]

# As BLAS and LAPACK name their functions.
PRECISION_LETTERS = {
    "h": "float16",
    "bf": "bfloat16",
    "s": "float32",
    "d": "float64",
    "c": "cfloat32",
    "z": "cfloat64",
}

_MAX_NAME_LENGTH = 120
_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")
_PREFIX = re.compile(
    r"(hip|roc|cu)[a-z]*|[nr]ccl|miopen|migraphx|ck|nv|amd|lt|k|r|real|torch|tf|j?np"
    r"|shape|precision|data|d?type|datatype|compute|desc"
)
_SUFFIX = re.compile(r"t|r|real|type|precision|floating|point|fast|pedantic|ext|formats?|types")
_ENCODING = re.compile(r"(fnuz|fn|ocp|nanoo)$")
_NAME = re.compile(r"(?:\([^()]*\)|[^/,+;&])+")
_BLANK = re.compile(r"[-\u2013\u2014]*|na|none|not supported", re.IGNORECASE)


def is_complex(type_name: str) -> bool:
    return bool(re.match(r"c(b?float|u?int)\d", type_name))


@lru_cache(maxsize=4096)
def spelling_key(name: str) -> str:
    """Spellings that differ only in case and punctuation are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class TypeNames:
    """`tracked` holds the table's types in its order. An alias of no type is not a data type."""

    tracked: tuple[str, ...]
    aliases: Aliases
    scoped: Aliases = field(default_factory=dict)

    def within(self, scoped: Aliases) -> "TypeNames":
        return replace(self, scoped=scoped)

    def sort_key(self, type_name: str) -> tuple[int, str]:
        known = type_name in self.tracked
        return self.tracked.index(type_name) if known else len(self.tracked), type_name

    def canonical(self, name: str) -> str:
        """The one type that `name` means, or else `name` itself."""
        types = self.resolve(name)
        return types[0] if types and len(types) == 1 else name

    def resolve(self, name: str) -> tuple[str, ...] | None:
        """The types that one name stands for; None if it is unknown."""
        if len(name) > _MAX_NAME_LENGTH:
            return None
        if (found := self._lookup(spelling_key(name))) is not None:
            return found
        words = [word.lower() for word in _WORD_BREAK.split(name.rpartition("::")[2]) if word]
        if "fast" in words[:-1]:  # COMPUTE_32F_FAST_TF32 computes in TF32.
            words = words[words.index("fast") + 1 :]
        for start in range(len(words)):
            for end in range(len(words), start, -1):
                if (found := self._lookup("".join(words[start:end]))) is not None:
                    return found
                if not _SUFFIX.fullmatch(words[end - 1]):
                    break
            if not _PREFIX.fullmatch(words[start]):
                break
        # A remark in brackets is dropped, unless it changes the type, as in "float8 (E8M0)".
        head, bracket, remark = name.partition("(")
        if bracket and not re.search(r"e\d+m\d|complex|unsigned", remark, re.IGNORECASE):
            return self.resolve(head)
        return None

    def mentions(self, text: str, location: Location) -> list[Mention]:
        """Every name in a text such as `f16 / bf16`, mapped or not."""
        found = []
        for part in _NAME.findall(re.sub(r"\bN/A\b|\b(?:and|or)\b", ",", text, flags=re.I)):
            name = part.strip(" *\u2020\u2021.")
            if _BLANK.fullmatch(name):
                continue
            types = self.resolve(name)
            if types is None:
                found.append(Mention(name, name, location, mapped=False))
            else:
                found += [Mention(each, name, location) for each in types]
        return found

    def _lookup(self, key: str) -> tuple[str, ...] | None:
        for spelling in (key, _ENCODING.sub("", key)):
            for aliases in (self.scoped, self.aliases):
                if spelling in aliases:
                    return aliases[spelling]
        return None
