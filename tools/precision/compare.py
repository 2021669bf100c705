"""Decides what a source says of each type, and whether the YAML agrees."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .model import FINDINGS, Action, Basis, Claim, Entry, Level, Outcome, Reading, Role, Verdict
from .support_table import SupportTable
from .type_names import TypeNames, spelling_key

_ONE_SIDED = (Level.INPUT_ONLY, Level.OUTPUT_ONLY)
_TRACKED_BY_LIBRARIES = ("cfloat32", "cfloat64")
_WEAK_BASES = {
    Basis.MACRO: "it comes only from a macro",
    Basis.COMBINATION: "it comes only from a table of combinations",
    Basis.TYPEDEF: "it comes only from a typedef",
}


@dataclass(frozen=True)
class _Statement:
    level: Level
    evidence: Claim


def compare(tag: str, reading: Reading, table: SupportTable, names: TypeNames) -> list[Outcome]:
    entries = table.entries(tag)
    # A name that neither side can map still matches the same spelling on the other.
    spelled = {spelling_key(name): name for name in entries}
    claims: dict[str, list[Claim]] = defaultdict(list)
    for claim in reading.claims:
        name = claim.mention.type
        if claim.role is not Role.COMPUTE or claim.level is not Level.UNSUPPORTED:
            claims[spelled.get(spelling_key(name), name)].append(claim)
    has_evidence = any(
        claim.mention.mapped and claim.role is not Role.COMPUTE for claim in reading.claims
    )
    tracked = names.tracked + (() if table.is_central else _TRACKED_BY_LIBRARIES)

    outcomes = []
    for name in sorted({*claims, *entries}, key=names.sort_key):
        outcome = Outcome(tag, name, Verdict.NO_EVIDENCE, entry=entries.get(name))
        if name in claims:
            outcome = _judge(outcome, claims[name], name in tracked, table)
        elif has_evidence:
            verdict = _verdict(Level.ABSENT, outcome.entry, table)
            outcome = replace(outcome, source_says=Level.ABSENT, verdict=verdict)
        outcomes.append(outcome)
    if not has_evidence and not any(o.verdict is Verdict.NO_EVIDENCE for o in outcomes):
        outcomes.append(Outcome(tag, None, Verdict.NO_EVIDENCE))
    outcomes += [not_checked(tag, f"{gap.location}: {gap.message}") for gap in reading.gaps]
    return [_with_action(outcome) for outcome in outcomes]


def not_checked(tag: str, reason: str) -> Outcome:
    return Outcome(tag, None, Verdict.NOT_CHECKED, action=Action.REVIEW, reason=reason)


def _judge(outcome: Outcome, claims: list[Claim], tracked: bool, table: SupportTable) -> Outcome:
    entry = outcome.entry
    statement, doubt = _state(claims), ""
    details = [claim for claim in claims if claim.basis is not Basis.LIBRARY_YAML]
    if details and statement.evidence.basis is Basis.LIBRARY_YAML:
        detail = _state(details)
        if _conflict(statement.level, detail):
            doubt = f"the library's own YAML says {statement.level}, and its page {detail.level}"
            # Two YAML files that agree must not hide a page that does not.
            if entry and entry.level is statement.level:
                statement = detail
    level, evidence = statement.level, statement.evidence
    verdict = _verdict(level, entry, table)
    if not entry and not evidence.mention.mapped:
        verdict = Verdict.UNMAPPED
    elif verdict is Verdict.MISSING_IN_YAML and not tracked:
        verdict = Verdict.UNTRACKED_TYPE
    if verdict is Verdict.MISSING_IN_YAML:
        absent = "" if outcome.library in table.libraries else "the YAML lacks this library"
        doubt = doubt or absent or _WEAK_BASES.get(evidence.basis, "")
    safe = verdict is Verdict.MISSING_IN_YAML and not doubt
    action = Action.ADD if safe else Action.NONE
    return replace(
        outcome, source_says=level, evidence=evidence, verdict=verdict, action=action, reason=doubt
    )


def _verdict(level: Level, entry: Entry | None, table: SupportTable) -> Verdict:
    supported = entry is not None and entry.level is not Level.UNSUPPORTED
    if level is Level.COMPUTE_ONLY:
        return Verdict.YAML_ONLY if supported else Verdict.COMPUTE_ONLY
    if level is Level.ABSENT:
        return Verdict.YAML_ONLY if supported else Verdict.MATCH
    if level is Level.UNSUPPORTED:
        return Verdict.CONTRADICTION if supported else Verdict.MATCH
    if entry is None:
        return Verdict.MISSING_IN_YAML
    # The pages that go with a library's own YAML define partial as "input or output".
    refined = not table.is_central and level is Level.PARTIAL and entry.level in _ONE_SIDED
    agrees = level is entry.level or (level is Level.LISTED and supported) or refined
    return Verdict.MATCH if agrees else Verdict.LEVEL_MISMATCH


def _with_action(outcome: Outcome) -> Outcome:
    if outcome.action is Action.NONE and (outcome.verdict in FINDINGS or outcome.is_undecided):
        return replace(outcome, action=Action.REVIEW)
    return outcome


def _conflict(summary: Level, detail: _Statement) -> bool:
    if detail.evidence.basis > Basis.STATED_LEVEL or detail.level is Level.COMPUTE_ONLY:
        return False
    levels = {summary, detail.level}
    return len(levels) > 1 and not (Level.PARTIAL in levels and levels & {*_ONE_SIDED})


def _state(claims: Sequence[Claim]) -> _Statement:
    """One level from all that a source says of a type."""
    data = [claim for claim in claims if claim.role is not Role.COMPUTE]
    if not data:
        return _Statement(Level.COMPUTE_ONLY, _plainest(claims))
    strongest = min(claim.basis for claim in data)
    deciding = [claim for claim in data if claim.basis is strongest]
    takes, gives = (_merge(_on_side(deciding, side)) for side in (Role.INPUT, Role.OUTPUT))
    if takes is Level.UNSUPPORTED and gives is not Level.UNSUPPORTED:
        level = Level.OUTPUT_ONLY
    elif gives is Level.UNSUPPORTED and takes is not Level.UNSUPPORTED:
        level = Level.INPUT_ONLY
    else:
        level = _merge((takes, gives))
    evidence = _plainest(deciding)
    if len({claim.level for claim in deciding}) > 1:
        limit = next(c for c in deciding if c.level is not evidence.level)
        evidence = replace(evidence, context=f"{evidence.context}; {limit.context}")
    return _Statement(level, evidence)


def _on_side(claims: Iterable[Claim], side: Role) -> Iterable[Level]:
    own = Level.INPUT_ONLY if side is Role.INPUT else Level.OUTPUT_ONLY
    for claim in claims:
        if claim.role in (Role.DATA, side):
            one_sided = Level.FULL if claim.level is own else Level.UNSUPPORTED
            yield one_sided if claim.level in _ONE_SIDED else claim.level


def _merge(levels: Iterable[Level]) -> Level:
    distinct = set(levels) or {Level.UNSUPPORTED}
    return distinct.pop() if len(distinct) == 1 else Level.PARTIAL


def _plainest(claims: Iterable[Claim]) -> Claim:
    """The first place that names the type itself, or else a variant of it."""
    return min(claims, key=lambda c: ("fnuz" in c.mention.name.lower(), c.mention.location))
