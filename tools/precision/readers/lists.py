"""Reads a list of types, a key to precision letters, or a list of features that names some."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..model.claims import Basis, Claim, Level, Mention, Role
from ..model.type_names import TypeNames
from . import conditions, wording
from .blocks import Cell, Items
from .prose import basis_of, find_names

_DESCRIPTION = re.compile(
    r"(?<!:):(?!:)| [-\u2013\u2014] | ?= ?| means | stands for |(?<=^\w) for "
)
_FEATURES = re.compile(r"\b(features?|capabilities|functionality|highlights)\b", re.IGNORECASE)
_USE = re.compile(
    r"(\w+ ){0,2}(inputs?(/| and )outputs?|inputs?|outputs?|accumulat\w+|comput\w+)( \(.*\))?\.?",
    re.IGNORECASE,
)
_ABOUT_TYPES = re.compile(r"types?\b|precisions?\b|formats?\b", re.IGNORECASE)


def read_list(block: Items, names: TypeNames) -> Iterator[Claim]:
    lead = block.context.lead
    for claim in _claims(block, names):
        yield claim
        is_limited = conditions.limits_an_item(claim.context) or (
            claim.level is Level.LISTED and conditions.limits_an_item(lead.replace(", ", " "))
        )
        if is_limited and claim.role is Role.DATA:
            yield conditions.condition_on(claim.mention, f"{lead} {claim.context}".strip())


def _claims(block: Items, names: TypeNames) -> Iterator[Claim]:
    context = block.context
    is_about_others = wording.is_about_other_values(*context.nearest_first[:3])
    if is_about_others or wording.is_about_nvidia(context) or wording.is_about_the_past(context):
        return
    role = wording.stated_role(*context.nearest_first)
    introduced = wording.introduced_level(context.title)
    if any(map(wording.is_future, context.outer_leads)):
        introduced = Level.UNSUPPORTED
    if wording.is_about_types(context):
        for item in block.items:
            for mention, use in _uses(item, names):
                level = wording.caveat(item.text) or introduced
                yield Claim(mention, level, basis_of(level), use, item.text)
    block = replace(block, items=tuple(item for item in block.items if not _uses(item, names)))
    if _FEATURES.search(context.title) and not _ABOUT_TYPES.search(context.title):
        for item in block.items:
            if wording.names_only_nvidia(item.text) or wording.is_about_other_values(item.text):
                continue
            level = wording.caveat(item.text) or introduced
            for mention in find_names(item.text, item.location, names):
                yield Claim(mention, level, basis_of(level), role, item.text)
        return

    entries = [_entry(item, names) for item in block.items]
    mapped = sum(bool(mentions) and mentions[0].mapped for mentions, _ in entries)
    one_word = all(" " not in mention.name for mentions, _ in entries for mention in mentions)
    # A list of bare names under "data types" is read even if most of them are unknown.
    bare = "data type" in context.lead.lower() and one_word
    if not (mapped and (bare or 2 * mapped >= len(entries)) and wording.is_about_types(context)):
        return
    whole = introduced is Level.LISTED and not wording.is_a_sample(context.lead)
    for item, (mentions, description) in zip(block.items, entries, strict=True):
        stated = wording.mark(description.strip(" ."))
        if stated is None or stated is Level.ABSENT:
            stated = wording.caveat(description)
        for mention in mentions:
            level = wording.caveat(mention.name) or stated or introduced
            # A glossary may also explain its roles: "Input type = matrix A".
            if mention.mapped or not wording.column_role(mention.name):
                yield Claim(mention, level, basis_of(level, Basis.LIST), role, item.text, whole)


def _uses(item: Cell, names: TypeNames) -> list[tuple[Mention, Role]]:
    """The types of an item such as "FP16 input/output, FP32 accumulate"; none for another form."""
    found = []
    for part in item.text.split(","):
        name, _, use = part.strip().partition(" ")
        if not (_USE.fullmatch(use) and names.resolve(name)):
            return []
        role = Role.COMPUTE if wording.column_role(use) is Role.COMPUTE else Role.DATA
        found += [(mention, role) for mention in names.mentions(name, item.location)]
    return found


def _entry(item: Cell, names: TypeNames) -> tuple[list[Mention], str]:
    """The types that an item is about, and what it says of them."""
    term, *rest = _DESCRIPTION.split(item.text, maxsplit=1)
    description = "".join(rest)
    mentions = names.mentions(term, item.location)
    if any(mention.mapped for mention in mentions):
        return mentions, description
    # As in "h = half".
    if re.fullmatch("[A-Za-z]{1,2}", term.strip()):
        meant = names.mentions(description, item.location)
        if meant and all(mention.mapped for mention in meant):
            return meant, ""
    # As in "FP8 is planned".
    first, _, remark = term.partition(" ")
    if wording.caveat(remark) and names.resolve(first):
        return names.mentions(first, item.location), remark
    return mentions, description
