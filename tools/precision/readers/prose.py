"""Reads the sentences that say outright which types are supported, and which are not."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ...common.diagnostics import Location
from ..model.claims import Basis, Claim, Level, Mention, Role
from ..model.type_names import TypeNames
from . import conditions, wording
from .blocks import Paragraph

_MAX_SENTENCE = 2000
_MAX_NAMES = 60
# A word further from a type than this many characters is usually about something else.
_NEAR = 70

_SENTENCE_END = re.compile(
    r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)(?=\s)|(?=\s(?:but|while|whereas|although)\s)"
    r"|(?<=,)(?=\s(?:and|with)\s[^,.;]{0,40}\b(?:is|are|will|does|do|support|planned)\b)"
)

# Outside a literal, "half" and "double" are English, unless "precision" follows, they are in
# capitals, or they stand in a list of types. Any other word needs a digit.
_REMARK = r"(?:\s\([^()]{0,80}\))?"
_WIDTH = r"(?i:half|single|double)"
_NAME = re.compile(
    rf"`[^`]{{1,120}}`{_REMARK}|\b(?!gfx|MI\d|[CR]DNA)[A-Za-z_]+\d\w*\b{_REMARK}"
    rf"|\b(?:BOOL|HALF|FLOAT|DOUBLE)\b|\b\d\d?-bit\s(?:(?:un)?signed\s)?(?:integer|float(?:ing.point)?)s?\b(?!\s(?:interface|api|API|ind|arg|size|version))"
    rf"|\b{_WIDTH}[-\s]precision(?:\scomplex)?\b{_REMARK}"
    rf"|\b{_WIDTH}\b{_REMARK}(?=(?:-?[,/]?\s*(?:(?:and|n?or)\s+)?{_WIDTH}{_REMARK}){{1,2}}[-\s]precision)"
    rf"|\b(?P<plain>{_WIDTH}|float)\b(?!-)"
)
_CALLED_A_TYPE = re.compile(r"\s+(?:data\s*)?types?\b")
_LIST_END = re.compile(r"\s*(?:[.;:)]|$)|\s+(?:is|are|inputs?|outputs?|tensors|precisions)\b")
_JOINT = re.compile(r"-?[,/]?\s*(?:(?:and|n?or|as\swell\sas)\s+)?(?:(?:OCP|FNUZ|IEEE|native)\s+)?")

# A run of names is first replaced by one mark, so that these patterns stay simple and linear.
_RUN = "\0"
_NOUN = r"(?:(?:\w+\s+)?(?:data\s*)?(?:types?|precisions?|formats?|inputs?|outputs?|tensors))"
_ADVERBS = r"(?:(?:\w+ly|also|now|still|yet|not|never|no\s+longer|been|be|being|to)\s+){0,4}"
_AUXILIARY = (
    r"(?:is|are|was|were|will|would|can|cannot|has|have|remains?|won|isn|aren)(?:['\u2019]t)?"
)
_VERB = r"(?:(?:un)?supported|(?:un)?implemented)"
_STATEMENTS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_RUN}(?:\s+{_NOUN})?\s+{_AUXILIARY}\s+{_ADVERBS}(?:{_VERB}|planned)",
        rf"{_RUN}\s+support\s+{_AUXILIARY}\s+{_ADVERBS}"
        r"(?:available|planned|added|limited|partial|experimental|coming|pending|on the roadmap)",
        rf"\bsupport(?:s|ed|ing)?\s+(?:for\s+)?(?:only\s+|both\s+|neither\s+|no\s+)?(?:the\s+)?"
        rf"(?:(?:following\s+)?{_NOUN}:?\s+)?{_RUN}",
        rf"\b(?:(?:un)?supported|available)\s+{_NOUN}(?:\s+are|\s+include|:):?\s+{_RUN}",
        rf"^\s*(?:(?:\w+\s+){{0,2}}(?:data\s*types|precisions)|(?:not\s+|un)?supported):"
        rf"\s+(?:\w+\s+\()?{_RUN}",
        rf"\b(?:accept|provide)s?\s+{_RUN}\s+(?:(?:data\s*)?types|inputs|tensors|routines)\b",
    )
)
_EXCEPTION = re.compile(rf"(?:\bexcept(?:\s+for)?|(?:^\s*but|,|\band)\s+not(?:\s+yet)?)\s+{_RUN}")
_NEGATION = wording.pattern(
    r"\b(not(?! only| just)|no|none|never|neither|nor|cannot|unable|without|lack\w*|fail\w*|miss\w+"
    r"|impossible|drop\w*|remov\w+|unsupported|unimplemented)\b|n['\u2019]t\b"
)
_HYPOTHESIS = wording.pattern(
    r"\b(if|whether|unless|when|(that|which) (\w+ ){0,3}support|may|might|could|should|must)\b"
)
# "To support X" names an aim, unless the sentence says that it was reached.
_AIM = wording.pattern(
    r"(?<!able )(?<!extended )(?<!updated )(?<!designed )"
    r"\bto (\w+ly |also )?(support|accept|provide)"
)
_PAST = wording.pattern(
    r"\b(previously|formerly|until|(previous|earlier|older) (versions?|releases?))\b"
)
_CONDITION = re.compile(rf"\b(with|for|in|when|if|as|by)\b{wording.NOT_EVERYWHERE}", re.I)
_TOPIC = re.compile(
    r"upport|mplemented|planned|\b[Ss]tor(?:age|e|ed|ing)\b|accept|provide|vailable|(?:types|isions):"
)


def read_paragraph(block: Paragraph, names: TypeNames) -> Iterator[Claim]:
    is_on_topic = _TOPIC.search(block.text) or conditions.is_limiting(block.text)
    if not is_on_topic or wording.is_about_nvidia(replace(block.context, lead="")):
        return
    place, headings = replace(block.location, column=0), block.context.headings
    earlier: list[Mention] = []
    latest: list[Mention] = []
    was_about_support = False
    for text in _SENTENCE_END.split(block.text):
        plain = " ".join(text.replace("`", "").split())
        is_ours = not wording.names_only_nvidia(plain)
        if len(text) <= _MAX_SENTENCE and is_ours:
            sentence = _Sentence(text, place, names)
            role = wording.stated_role(plain, *headings)
            if not wording.is_about_other_values(plain, *headings[:1]):
                for mention, level in sentence.statements(earlier, was_about_support):
                    is_whole = _is_whole(plain, level)
                    yield Claim(mention, level, basis_of(level), role, plain, is_whole)
                if role is not Role.COMPUTE:
                    limited = sentence.conditioned(latest, was_about_support)
                    yield from (conditions.condition_on(mention, plain) for mention in limited)
            earlier, latest = sentence.mentions or earlier, sentence.mentions
        was_about_support = is_ours and "upport" in plain
        place = replace(place, line=place.line + text.count("\n"))


def find_names(text: str, place: Location, names: TypeNames) -> list[Mention]:
    """The known types that a text names anywhere."""
    return _Sentence(text, place, names).mentions


def basis_of(level: Level, listing: Basis = Basis.PROSE) -> Basis:
    return listing if level in (Level.LISTED, Level.UNSUPPORTED) else Basis.STATED_LEVEL


def excludes_the_rest(claim: Claim) -> bool:
    """Whether a claim reads "only these are fully supported"."""
    stated = claim.basis is Basis.STATED_LEVEL and claim.level is Level.FULL
    only = r"\bonly\b.{0,500}\bfull|supports? only"
    return stated and bool(re.search(only, claim.context, re.IGNORECASE))


class _Sentence:
    """`skeleton` is the text with a mark for each run of names that has a known type in it."""

    def __init__(self, text: str, place: Location, names: TypeNames):
        runs: list[list[re.Match[str]]] = []
        for name in _NAME.finditer(text):
            if runs and _JOINT.fullmatch(text, runs[-1][-1].end(), name.start()):
                runs[-1].append(name)
            else:
                runs.append([name])
        self.skeleton, self._runs, done = "", {}, 0
        for run in [*filter(None, map(_without_english, runs))][:_MAX_NAMES]:
            mentions = []
            for name in run:
                at = replace(place, line=place.line + text.count("\n", 0, name.start()))
                spelling = re.sub(r"(?<=integer)s$|(?<=float)s$", "", name[0].replace("`", ""))
                mentions += names.mentions(" ".join(spelling.split()), at)
            if any(mention.mapped for mention in mentions):
                self.skeleton += re.sub(r"\s+", " ", text[done : run[0].start()])
                self._runs[len(self.skeleton)] = mentions
                self.skeleton += _RUN
                done = run[-1].end()
        self.skeleton += re.sub(r"\s+", " ", text[done:])

    @property
    def mentions(self) -> list[Mention]:
        return [mention for run in self._runs.values() for mention in run if mention.mapped]

    def statements(
        self, earlier: list[Mention], was_about_support: bool
    ) -> Iterator[tuple[Mention, Level]]:
        text, levels = self.skeleton, dict[int, Level]()
        for match in (match for pattern in _STATEMENTS for match in pattern.finditer(text)):
            if level := self._level(match):
                levels[text.index(_RUN, match.start())] = level
        is_positive = "upport" in text and not _NEGATION.search(_EXCEPTION.sub("", text))
        if is_positive or (was_about_support and text.lstrip().startswith("but not")):
            for match in _EXCEPTION.finditer(text):
                if not _CONDITION.search(text, match.end()):
                    levels[match.end() - 1] = Level.UNSUPPORTED
        if wording.is_storage_only(text) and not wording.is_future(text):
            limited = (at for at in self._stored_only() if levels.get(at) is not Level.UNSUPPORTED)
            levels.update(dict.fromkeys(limited, Level.PARTIAL))
            if not self._runs and re.search(r"\b(it|they|them|these|this type|both)\b", text, re.I):
                yield from ((mention, Level.PARTIAL) for mention in earlier)
        for at, level in levels.items():
            yield from ((m, wording.caveat(m.name) or level) for m in self._runs[at])

    def conditioned(self, latest: list[Mention], was_about_support: bool) -> Iterator[Mention]:
        """The types that it puts a condition on. `latest` are those of the sentence before."""
        text = _EXCEPTION.sub(lambda match: _RUN.rjust(len(match[0])), self.skeleton)
        if conditions.limits_the_last(text, was_about_support):
            yield from latest
        limited = set()
        for match in (match for pattern in _STATEMENTS for match in pattern.finditer(text)):
            at, before = text.index(_RUN, match.start()), text[: match.start()]
            if not conditions.is_plain(before, match[0], text[match.end() :]):
                limited.add(at)
            yield from (m for m in self._runs[at] if not conditions.has_plain_remark(m.name))
        # The words between two runs go with the first, up to the last comma or "and".
        starts = [0]
        for first, second in pairwise(self._runs):
            joints = [m.start() for m in re.finditer(",| and ", text[first:second])]
            starts.append(first + joints[-1] if joints else second)
        for at, start, end in zip(self._runs, starts, [*starts[1:], len(text)], strict=False):
            near = text[max(start, at - _NEAR) : min(end, at + _NEAR)]
            if at in limited or conditions.is_limiting(near):
                yield from self._runs[at]

    def _stored_only(self) -> list[int]:
        """The run nearest before the word, so that "computed in FP32" is not limited too."""
        word = re.search(r"\b[Ss]tor", self.skeleton)
        before = [at for at in self._runs if word and at < word.start()]
        return before[-1:] or list(self._runs)[:1]

    def _level(self, match: re.Match[str]) -> Level | None:
        """None where the sentence says nothing certain of the library as a whole."""
        text = re.sub(r"\([^()]*\)", lambda remark: " " * len(remark[0]), self.skeleton)
        # What stands before the last comma or run of names belongs to another clause.
        start = max(text.rfind(mark, 0, match.start()) for mark in (",", _RUN)) + 1
        clause, rest = text[start : match.end()], text[match.end() :]
        if _HYPOTHESIS.search(clause):
            return None
        ending = re.split(r"[,;:]| and ", rest)[0]
        if wording.is_future(clause + ending):
            return Level.UNSUPPORTED
        if _PAST.search(clause + ending):
            return None
        # As in "support for fp8 was removed".
        has_verb = re.match(r" (\w+ )?(is|are|has|was) ", ending)
        denied = _NEGATION.search(clause + ending if has_verb else clause)
        if not denied:
            if _AIM.search(clause):
                return None
            level = wording.introduced_level(clause)
            return Level.LISTED if level is Level.UNSUPPORTED else level
        if "fully" in clause:
            return Level.PARTIAL
        # "Not supported with this function" says nothing of the library as a whole.
        is_limited = (
            _CONDITION.search(rest)
            or re.search(conditions.HARDWARE, text)
            or _is_about_a_part(text[: match.start()])
        )
        return None if is_limited else Level.UNSUPPORTED


def _without_english(run: list[re.Match[str]]) -> list[re.Match[str]]:
    """Keeps the words of "float and double", and not those of "single and double buffering"."""
    text, end = run[-1].string, run[-1].end()
    if _CALLED_A_TYPE.match(text, end) or (len(run) > 1 and _LIST_END.match(text, end)):
        return run
    return run[: max((n + 1 for n, name in enumerate(run) if not name["plain"]), default=0)]


def _is_about_a_part(subject: str) -> bool:
    parts = (
        r"function|routine|operator|operation|algorithm|kernel|layer|solver|api|mode|gpu|device"
        r"|arithmetic|atomic|conversion"
    )
    return bool(re.search(rf"`|\b(?<!no )({parts})s?\b|^\W*(for|with|when|if)\b", subject, re.I))


def _is_whole(sentence: str, level: Level) -> bool:
    says_all = re.search(r"\bfollowing\b|[Ss]upported [\w ]{0,20} are\b|supports only", sentence)
    return bool(says_all) and level is Level.LISTED and not wording.is_a_sample(sentence)
