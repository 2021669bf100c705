"""Decides what a source says of each type, and whether the YAML agrees."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from ..model.claims import FINDINGS, Action, Basis, Claim, Level, Outcome, Reading, Role, Verdict
from ..model.support_table import SupportTable
from ..model.type_names import TypeNames, is_complex, spelling_key
from ..readers.conditions import deciding_condition
from ..readers.wording import is_storage_only

NOT_A_WHOLE_LIST = "the source does not name it, but is not a whole list of the supported types"

_ONE_SIDED = (Level.INPUT_ONLY, Level.OUTPUT_ONLY)
_REFINEMENTS = [{Level.PARTIAL, side} for side in _ONE_SIDED]
_NO_LEVEL = (Level.LISTED, Level.COMPUTE_ONLY)
_TRACKED_BY_LIBRARIES = ("cfloat32", "cfloat64")
_WHY_NOT_PATCHED = {
    Basis.BUILT_COPY: "it comes only from a copy of the table that a docs build replaces",
    Basis.STATED_LEVEL: "its level comes from prose",
    Basis.TYPE_TABLE: "a table lists it, but states no level",
    Basis.ENUM: "it comes only from an enum, which states no level",
    Basis.MACRO: "it comes only from a macro",
    Basis.COMBINATION: "it comes only from a table of combinations",
    Basis.LIST: "it comes only from a list",
    Basis.PROSE: "it comes only from prose",
    Basis.TYPEDEF: "it comes only from a typedef",
}


def compare(
    tag: str,
    readings: Sequence[Reading],
    table: SupportTable,
    names: TypeNames,
    is_rendered: bool = False,
) -> list[Outcome]:
    """Each reading is one source. `is_rendered` tells that a page shows the YAML's own content."""
    entries = table.entries(tag)
    # A name that neither side can map still matches the same spelling on the other.
    spelled = {spelling_key(name): name for name in entries}
    claims: dict[str, dict[int, list[Claim]]] = defaultdict(lambda: defaultdict(list))
    conditions: dict[str, list[Claim]] = defaultdict(list)
    on_data = []
    for source, reading in enumerate(readings):
        for claim in reading.claims:
            name = claim.mention.type
            name = spelled.get(spelling_key(name), name)
            if claim.basis is Basis.CONDITION:
                conditions[name].append(claim)
            if claim.basis is Basis.CONDITION or _denies_only_a_use(claim):
                continue
            claims[name][source].append(claim)
            if claim.role is not Role.COMPUTE and claim.mention.mapped:
                on_data.append(claim)
    # A whole list of precisions need not name their complex forms.
    listed_whole = {is_complex(claim.mention.type) for claim in on_data if claim.is_exhaustive}
    tracked = names.tracked + (() if table.is_central else _TRACKED_BY_LIBRARIES)

    outcomes = []
    for name in sorted({*claims, *entries}, key=names.sort_key):
        outcome = Outcome(tag, name, Verdict.NO_EVIDENCE, entry=entries.get(name))
        is_covered = is_complex(name) in listed_whole
        if name in claims:
            judged = [_judge(outcome, own, name in tracked, table) for own in claims[name].values()]
            outcome = _conditioned(_weightiest(judged), deciding_condition(conditions[name]), table)
            if outcome.verdict is Verdict.YAML_ONLY and not is_covered:
                outcome = replace(outcome, verdict=Verdict.UNCONFIRMED)
        elif is_covered or (on_data and entries[name].level is Level.UNSUPPORTED):
            verdict = _verdict(Level.ABSENT, outcome, table)
            outcome = replace(outcome, source_says=Level.ABSENT, verdict=verdict)
        elif is_rendered or listed_whole:
            outcome = replace(outcome, verdict=Verdict.UNCONFIRMED)
        elif on_data:
            outcome = replace(outcome, reason=NOT_A_WHOLE_LIST)
        outcomes.append(outcome)
    # An audit that compared nothing with the YAML has confirmed nothing.
    matches = (o.entry or not entries for o in outcomes if o.verdict is Verdict.MATCH)
    if not (any(matches) or any(o.verdict in FINDINGS for o in outcomes)):
        outcomes = [
            replace(o, verdict=Verdict.NO_EVIDENCE) if o.verdict is Verdict.UNCONFIRMED else o
            for o in outcomes
        ]
        if not any(o.is_undecided for o in outcomes):
            outcomes.append(Outcome(tag, None, Verdict.NO_EVIDENCE))
    for gap in (gap for reading in readings for gap in reading.gaps):
        file = PurePath(gap.location.file).name if gap.location else ""
        outcomes.append(replace(not_checked(tag, gap.without_severity), unread_file=file))
    return [_with_action(outcome) for outcome in outcomes]


def not_checked(tag: str, reason: str) -> Outcome:
    return Outcome(tag, None, Verdict.NOT_CHECKED, action=Action.REVIEW, reason=reason)


def _denies_only_a_use(claim: Claim) -> bool:
    """A type may be supported though it is no compute type, or though one encoding is denied."""
    is_variant = claim.basis >= Basis.LIST and re.search(r"(?i)fnuz|ocp|\dx\d", claim.mention.name)
    return claim.level is Level.UNSUPPORTED and (claim.role is Role.COMPUTE or bool(is_variant))


def _judge(outcome: Outcome, claims: list[Claim], tracked: bool, table: SupportTable) -> Outcome:
    entry = outcome.entry
    statement, doubt = _state(claims), ""
    details = [claim for claim in claims if claim.basis is not Basis.LIBRARY_YAML]
    if details and statement.basis is Basis.LIBRARY_YAML:
        detail = _state(details)
        if _conflict(statement.level, detail):
            doubt = f"the library's own YAML says {statement.level}, and its page {detail.level}"
            # Two YAML files that agree must not hide a page that does not.
            if entry and entry.level is statement.level:
                statement = detail
    verdict = _verdict(statement.level, outcome, table)
    if not entry and not statement.mention.mapped:
        verdict = Verdict.UNMAPPED
    elif verdict is Verdict.MISSING_IN_YAML and not tracked:
        verdict = Verdict.UNTRACKED_TYPE
    if verdict is Verdict.MISSING_IN_YAML and not doubt:
        is_listed = outcome.library in table.libraries
        doubt = _objection(claims, statement) if is_listed else "the YAML lacks this library"
    action = Action.ADD if verdict is Verdict.MISSING_IN_YAML and not doubt else Action.NONE
    judged = replace(outcome, source_says=statement.level, evidence=statement, verdict=verdict)
    return replace(judged, action=action, reason=doubt)


def _conditioned(outcome: Outcome, condition: Claim | None, table: SupportTable) -> Outcome:
    """Support under a condition, which any source may state, is partial."""
    entry, evidence = outcome.entry, outcome.evidence
    if not (condition and evidence and outcome.source_says in (Level.FULL, Level.LISTED)):
        return outcome
    if entry is None:
        reason = f"{condition.mention.location} puts a condition on it"
        is_patched = outcome.action is Action.ADD
        return replace(outcome, action=Action.NONE, reason=reason) if is_patched else outcome
    # A library's own YAML that says full disagrees with a table that says less.
    is_settled = outcome.verdict is Verdict.MATCH or evidence.basis is Basis.LIBRARY_YAML
    if entry.level is not Level.FULL and is_settled:
        return outcome
    verdict = _verdict(Level.PARTIAL, outcome, table)
    return replace(outcome, source_says=Level.PARTIAL, evidence=condition, verdict=verdict)


def _weightiest(judged: list[Outcome]) -> Outcome:
    """Of one type's outcomes, one for each source: a stated level outweighs a mere listing."""
    judged.sort(key=lambda outcome: outcome.evidence.basis if outcome.evidence else 0)
    stated = [outcome for outcome in judged if outcome.source_says not in _NO_LEVEL]
    deciding = stated or [o for o in judged if o.source_says is Level.LISTED] or judged
    chosen = next((outcome for outcome in deciding if outcome.verdict in FINDINGS), deciding[0])
    others = (o for o in stated if o.source_says is not chosen.source_says and o.evidence)
    if chosen.verdict in FINDINGS and (other := next(others, None)) and other.evidence:
        reason = f"{other.evidence.mention.location} says {other.source_says} instead"
        return replace(chosen, action=Action.NONE, reason=reason)
    return chosen


def _objection(claims: Iterable[Claim], statement: Claim) -> str:
    """Why a level is not safe to write; empty if it is."""
    if statement.basis in _WHY_NOT_PATCHED:
        return _WHY_NOT_PATCHED[statement.basis]
    for claim in claims:
        is_weaker = claim.basis > Basis.SUPPORT_TABLE and claim.role is not Role.COMPUTE
        if is_weaker and claim.level not in (Level.LISTED, statement.level):
            return f"{claim.mention.location} says {claim.level} instead"
    return ""


def _verdict(level: Level, outcome: Outcome, table: SupportTable) -> Verdict:
    entry = outcome.entry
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
    refined = not table.is_central and {level, entry.level} in _REFINEMENTS
    agrees = level is entry.level or (level is Level.LISTED and supported) or refined
    return Verdict.MATCH if agrees else Verdict.LEVEL_MISMATCH


def _with_action(outcome: Outcome) -> Outcome:
    if outcome.action is Action.NONE and (outcome.verdict in FINDINGS or outcome.is_undecided):
        return replace(outcome, action=Action.REVIEW)
    return outcome


def _conflict(summary: Level, detail: Claim) -> bool:
    if detail.basis > Basis.STATED_LEVEL or detail.level is Level.COMPUTE_ONLY:
        return False
    return summary is not detail.level and {summary, detail.level} not in _REFINEMENTS


def _state(claims: Sequence[Claim]) -> Claim:
    """The deciding claim, with the level that all of a source's claims on a type come to."""
    data = [claim for claim in claims if claim.role is not Role.COMPUTE]
    if not data:
        return replace(_plainest(claims), level=Level.COMPUTE_ONLY)
    strongest = min(claim.basis for claim in data)
    deciding = [claim for claim in data if claim.basis is strongest]
    deciding = _overriding(deciding, data) or deciding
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
    return replace(evidence, level=level)


def _overriding(deciding: Sequence[Claim], claims: Sequence[Claim]) -> list[Claim]:
    """A denial outweighs a mere listing, and "storage only" outweighs a tick too."""
    levels = {claim.level for claim in deciding}
    caveats = [c for c in claims if c.role is Role.DATA and c.basis > deciding[0].basis]
    if levels == {Level.LISTED}:
        return [c for c in caveats if c.level in (Level.UNSUPPORTED, Level.PARTIAL)][:1]
    if levels == {Level.FULL} and deciding[0].basis is not Basis.LIBRARY_YAML:
        return [c for c in caveats if c.level is Level.PARTIAL and is_storage_only(c.context)][:1]
    return []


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
