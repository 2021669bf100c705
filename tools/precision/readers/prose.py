"""Reads lists of types, and the sentences that say outright which types are supported."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..model import Basis, Claim, Level, Mention
from ..type_names import TypeNames
from . import wording
from .blocks import Items, Paragraph

_MAX_SENTENCE = 2000

_DESCRIPTION = re.compile(r"(?<!:):(?!:)| [-=\u2013\u2014] | means ")
_NEGATIVE = re.compile(r"(\bnot|n't) (\w+ )?support|\bunsupported", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?=\s)|(?=\s(?:but|while|whereas|although)\s)")

# Outside a literal, only a word with a digit is taken for a type: "half" and "double" are English.
_NAME = r"`[^`]+`(?:\s\([^()]*\))?|\b(?!gfx|MI\d|[CR]DNA)[A-Za-z_]+\d\w*(?:\s\([^()]*\))?"
_NAMES = rf"(?P<names>(?:{_NAME})(?:[,/]?\s*(?:(?:and|n?or)\s+)?(?:{_NAME}))*+)"
_NOUN = r"(?:(?:data\s*)?types?|precisions?|formats?)"
_ADVERBS = r"(?P<how>(?:(?:also|only|now|currently|yet|fully|partially|not|no\s+longer)\s+)*)"
_STATEMENTS = (
    re.compile(rf"{_NAMES}(?:\s+{_NOUN})?\s+(?:is|are)\s+{_ADVERBS}(?P<un>un)?supported"),
    re.compile(
        rf"(?:\b|(?P<un>n't\s+)){_ADVERBS}supports?\s+(?:only\s+|both\s+)?(?:the\s+)?"
        rf"(?:(?:following\s+)?{_NOUN}:?\s+)?{_NAMES}"
    ),
    re.compile(
        rf"\b{_ADVERBS}(?P<un>[Uu]n)?[Ss]upported\s+{_NOUN}(?:\s+are|\s+include|:):?\s+{_NAMES}"
    ),
)
_CONDITION = re.compile(r"\b(with|for|in|when|if|as)\b(?! (ROCm|AMD|this library))")
_HARDWARE = re.compile(r"\b(gfx|MI)\d|\b[CR]DNA")


def read_list(block: Items, names: TypeNames) -> Iterator[Claim]:
    context = block.context
    parts = [_DESCRIPTION.split(item.text, maxsplit=1) for item in block.items]
    terms = [
        names.mentions(term, item.location)
        for item, (term, *_) in zip(block.items, parts, strict=True)
    ]
    mapped = sum(bool(found) and found[0].mapped for found in terms)
    # A list of bare names under "data types" is read even if most of them are unknown.
    bare = "data type" in context.lead.lower() and not any(" " in term for term, *_ in parts)
    if (
        not mapped
        or (2 * mapped < len(terms) and not bare)
        or not wording.is_about_types(context)
        or wording.is_about_nvidia(context)
        or wording.is_about_other_values(*context.nearest_first[:3])
    ):
        return
    role = wording.stated_role(*context.nearest_first)
    introduced = _level(context.lead or next(iter(context.headings), ""))
    for item, (_, *description), mentions in zip(block.items, parts, terms, strict=True):
        stated = wording.mark(description[0].strip(" .")) if description else None
        level = stated if stated and stated is not Level.ABSENT else introduced
        for mention in mentions:
            # A glossary may also explain its roles: "Input type = matrix A".
            if mention.mapped or not wording.column_role(mention.name):
                yield Claim(mention, level, _basis(level), role, item.text)


def read_paragraph(block: Paragraph, names: TypeNames) -> Iterator[Claim]:
    if "upport" not in block.text or wording.is_about_nvidia(replace(block.context, lead="")):
        return
    line = block.location.line
    for sentence in _SENTENCE_END.split(block.text):
        if len(sentence) <= _MAX_SENTENCE:
            yield from _read_sentence(sentence, line, block, names)
        line += sentence.count("\n")


def excludes_the_rest(claim: Claim) -> bool:
    """Whether a claim reads "only these are fully supported"."""
    stated = claim.basis is Basis.STATED_LEVEL and claim.level is Level.FULL
    return stated and bool(
        re.search(r"\bonly\b.{0,500}\bfull|supports? only", claim.context, re.IGNORECASE)
    )


def _read_sentence(sentence: str, line: int, block: Paragraph, names: TypeNames) -> Iterator[Claim]:
    plain = " ".join(sentence.replace("`", "").split())
    headings = block.context.headings
    if wording.names_only_nvidia(plain) or wording.is_about_other_values(plain, *headings[:1]):
        return
    for match in (match for pattern in _STATEMENTS for match in pattern.finditer(sentence)):
        how = match["how"]
        level = Level.UNSUPPORTED if match["un"] or re.search(r"\bnot?\b", how) else _level(how)
        if level is Level.UNSUPPORTED and "fully" in how:
            level = Level.PARTIAL
        # "Not supported with this function" says nothing of the library as a whole.
        elif level is Level.UNSUPPORTED and (
            _CONDITION.search(sentence, match.end()) or _HARDWARE.search(sentence)
        ):
            continue
        mentions: list[Mention] = []
        for name in re.finditer(_NAME, match["names"]):
            below = sentence.count("\n", 0, match.start("names") + name.start())
            place = replace(block.location, line=line + below, column=0)
            mentions += names.mentions(" ".join(name[0].replace("`", "").split()), place)
        if any(mention.mapped for mention in mentions):
            role = wording.stated_role(plain, *headings)
            yield from (Claim(mention, level, _basis(level), role, plain) for mention in mentions)


def _level(text: str) -> Level:
    if re.search(r"\b(partial(ly)?|limited|not fully)\b", text, re.IGNORECASE):
        return Level.PARTIAL
    if _NEGATIVE.search(text):
        return Level.UNSUPPORTED
    return Level.FULL if re.search(r"\bfully\b|\bfull support", text, re.I) else Level.LISTED


def _basis(level: Level) -> Basis:
    return Basis.PROSE if level in (Level.LISTED, Level.UNSUPPORTED) else Basis.STATED_LEVEL
