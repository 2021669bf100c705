"""Tells a plain statement of support from one that comes with a condition.

Conditions can be worded in endless ways, and plain statements in few. So a statement is plain only
if all its words are known to be. Other text names types for many reasons, so it needs a word that
limits.
"""

import re
from collections.abc import Sequence

from ..model.claims import Basis, Claim, Level, Mention
from .wording import pattern

HARDWARE = r"\b(gfx|MI)\d|\b[CR]DNA"
_HARMLESS = pattern(
    r"\b(not (only|just|need|require)|no need|only (the following|these|those|\0)|if any"
    r"|(will|to) be (removed|replaced|renamed)|limited to (the following|these|\0)"
    r"|(see|refer to) .*)"
)
_LIMITING = pattern(
    r"\b(only|solely|exclusively|unless|except|provided that|(as|so) long as|subject to"
    r"|requir\w+|needs?|depend\w*|restrict\w*|limit(ed|ations?)|partial\w*|incomplete|caveats?"
    r"|experiment\w*|preview|beta (quality|stage|feature|support)|prototype|untested"
    r"|unstable|emulat\w+|fall(s|ing)? ?back|opt[- ]in|disabled|certain|subset|storage"
    r"|(some|selected|specific|newer) (\w+ )?(gpu|device|architecture|function|routine|operat)\w*"
    r"|(or|and) (newer|later)|cannot|without|lack\w*|unavailable|unsupported|no (\w+ )?(arithmetic"
    r"|math|support)|(support|availab|work|enabl|us(ed|able))\w* (\w+ )?(if|when))\b"
    r"|(\bnot|n['\u2019]t) (\w+ ){0,2}(support|implement|availab|work|possible|provided|allowed)"
    r"|\bbut not\b|^\W*(if|when)\b.*support"
)
_NOUNS = (
    r"(data|real|complex|floating.point|integer|element|precisions?|(data)?types?|formats?|inputs?"
    r"|outputs?|tensors|values|numbers|routines|and|or|both|the|as|for)"
)
_LIBRARY = r"((roc|hip)[a-z]+|miopen|migraphx|rccl|tensile|rocm|(this|the) (library|release))"
_ADVERBS = (
    r"(also|now|still|too|as well|currently|presently|fully|natively|officially|additionally"
    r"|already|respectively|directly|finally|similarly|equally|explicitly|generally|only)"
)
_EVERYWHERE = (
    rf"(by|in|on|for|across|with|throughout) ({_LIBRARY}|(all|every|any|both|either)( \w+){{1,2}}"
    r"|amd( gpus| hardware)?)|everywhere|by default|out of the box"
)
# What follows "and", or a comma and a new subject, is about something else.
_PLAIN_END = pattern(
    rf"([\s/-]+((?!only){_ADVERBS}|{_EVERYWHERE}|{_NOUNS}(?! (is|are|does|will)))\b){{0,8}}"
    r"([\s.,;:!)]*$|,? (and|or|as well as) (?!.*\b(it|them)\b)"
    r"|, (\w+ ){1,3}(is|are|will) |,? (and )?\0)"
)
_PLAIN_OPENING = pattern(
    rf"\W*(({_ADVERBS}|{_EVERYWHERE}|in addition|furthermore|moreover|today|note|however)\b\W*)"
    r"{0,4}"
)
_OPENS_WITH_A_CONDITION = pattern(
    r"\W*(on|with|when|if|for|in|under|from|since|after|once|using|given)\b"
)
_PLAIN_SUPPORT = pattern(
    r"(full|equal|equivalent|native|complete|built-in|has|have|adds?|added|includes?|provides?"
    r"|offers?|with|and|the|introduce[sd]|also|extends?|extended|is)"
)
_PART_OF_A_NAME = pattern(
    rf"{_NOUNS}|bits?|bytes?|half|single|double|float|brain|point|floating|ieee|ocp|fnuz|default"
    r"|(un)?signed|standard|aka|also|known|called|[a-z]|(?!gfx|mi\d|[cr]dna)\w*[\d_]\w*"
)
_CONTRAST = pattern(r"\W*(but(?! also)|(al)?though|however|yet|unfortunately|albeit)\b")
_REFERS_BACK = pattern(r"\b(it|its|they|them|their|this|these|both|such|support)\b")
_CONVERSION = pattern(r"\b(is|are|be) (\w+ly )?(converted|promoted|widened|upcast)\b")
_ONE_SIDE = pattern(r" (for|as) (an? )?(input|output)s?\b(?!.{0,12}put)")
_SUPPORTED_WHERE = pattern(r"\bsupport(?:ed)?(?= (by|in|on|for|with|when|as|through|via|under) )")


def condition_on(mention: Mention, context: str) -> Claim:
    return Claim(mention, Level.PARTIAL, Basis.CONDITION, context=context)


def deciding_condition(conditions: Sequence[Claim]) -> Claim | None:
    """Of those on one type. To say which GPUs take which of its encodings is to limit none."""
    on_gpus = [each for each in conditions if re.search(HARDWARE, each.context)]
    is_shared_out = len({"fnuz" in each.mention.name.lower() for each in on_gpus}) == 2
    return next((each for each in conditions if not (is_shared_out and each in on_gpus)), None)


def is_limiting(text: str) -> bool:
    # A longer text may only say where the type is fast.
    is_about_support = len(text.split()) <= 8 or re.search(r"upport|\b(works?|runs?)\b", text)
    on_some_gpus = is_about_support and re.search(HARDWARE, text)
    return bool(on_some_gpus or _LIMITING.search(_HARMLESS.sub("", text)))


def is_plain(before: str, statement: str, after: str) -> bool:
    """For a statement of support, with the text of its sentence on either side."""
    opening, comma, subject = before.rpartition(",")
    is_introduced = comma and not (subject.startswith(" and") or "\0" in opening)
    last_word = "".join(subject.split()[-1:])
    adverbs = re.findall(r"\b\w{3,}ly\b", f"{last_word} {statement}".lower())
    # As in "has preliminary support for".
    is_qualified = last_word and statement.lower().startswith("support for")
    return not (
        (is_introduced and not _PLAIN_OPENING.fullmatch(opening))
        or _OPENS_WITH_A_CONDITION.match(_PLAIN_OPENING.sub("", before, count=1))
        or (is_qualified and not _PLAIN_SUPPORT.fullmatch(last_word))
        or any(not re.fullmatch(_ADVERBS, word) for word in adverbs)
        or not _PLAIN_END.match(after)
        or _ONE_SIDE.match(after)
    )


def has_plain_remark(name: str) -> bool:
    """Brackets after a type may only spell it another way."""
    words = re.findall(r"\w+", name.partition("(")[2])
    return all(map(_PART_OF_A_NAME.fullmatch, words))


def limits_an_item(text: str) -> bool:
    """For a bullet, a cell or the lead of a list, which may also just describe a type."""
    places = (text[match.end() :] for match in _SUPPORTED_WHERE.finditer(text))
    purpose = re.search(r"^[^:,(]*(, | \()(for|as|on|in|with|when) ", text)
    return bool(is_limiting(text) or purpose or not all(map(_PLAIN_END.match, places)))


def limits_the_last(text: str, was_about_support: bool) -> bool:
    """For a clause or a sentence right after one that names types."""
    if "\0" in text:
        opens_with_a_type = text.lstrip().startswith("\0")
        return was_about_support and not opens_with_a_type and bool(_CONVERSION.search(text))
    is_clause = text.lstrip()[:1].islower() and not re.match(r" ?but also|\W*(see|refer) ", text)
    if _CONTRAST.match(text) or (was_about_support and is_clause):
        return True
    return bool((was_about_support or is_clause or _REFERS_BACK.search(text)) and is_limiting(text))
