"""The file of differences that a person has accepted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ...common.diagnostics import Diagnostic, Diagnostics, Location, did_you_mean
from ...common.fields import open_versioned
from ...common.text import TextFile
from ..model.claims import Action, Outcome, Verdict
from ..model.type_names import TypeNames, spelling_key


@dataclass(frozen=True)
class Accepted:
    """`type` is a file's name where it accepts that parts of that file cannot be read."""

    library: str
    type: str
    reason: str
    location: Location

    @property
    def key(self) -> tuple[str, str]:
        return self.library, spelling_key(self.type)


def read_exceptions(source: TextFile, tags: Collection[str], names: TypeNames) -> list[Accepted]:
    fields = open_versioned(source, diagnostics := Diagnostics(), "exceptions")
    found: dict[tuple[str, str], Accepted] = {}
    for record in fields.records(fields.node("exceptions"), "exceptions"):
        keys = ("library", "file" if "file" in record.keys else "type", "reason")
        record.reject_unknown_keys(keys, diagnostics)
        library, name, reason = (fields.required_text(record, key) for key in keys)
        name = name if "file" in keys else names.canonical(name)
        if library and library not in tags:
            place = record.values["library"].location
            diagnostics.error(f"unknown library '{library}'{did_you_mean(library, tags)}", place)
        accepted = Accepted(library, name, reason, record.location)
        if (first := found.setdefault(accepted.key, accepted)) is not accepted:
            message = f"repeated exception (first on line {first.location.line}); keep one"
            diagnostics.error(message, record.location)
    diagnostics.raise_errors()
    return list(found.values())


def apply_exceptions(
    outcomes: Sequence[Outcome], exceptions: Sequence[Accepted]
) -> tuple[list[Outcome], list[Diagnostic]]:
    """The outcomes with the accepted ones marked, and a warning for each stale exception."""
    by_key = {accepted.key: accepted for accepted in exceptions}
    unused = dict(by_key)
    marked = []
    for outcome in outcomes:
        subject = outcome.type or outcome.unread_file
        key = outcome.library, spelling_key(subject)
        if subject and outcome.action is not Action.NONE and key in by_key:
            unused.pop(key, None)
            outcome = replace(outcome, action=Action.ACCEPTED, reason=by_key[key].reason)
        elif outcome.verdict is Verdict.UNCONFIRMED:
            unused.pop(key, None)
        marked.append(outcome)
    # Only a library that was read in full can show that a difference is gone.
    lacking = (Verdict.NO_EVIDENCE, Verdict.NOT_CHECKED)
    unread = {outcome.library for outcome in outcomes if outcome.verdict in lacking}
    read = {outcome.library for outcome in outcomes} - unread
    stale = "stale exception: {0.library} has no difference in {0.type}; remove it"
    gone = (accepted for accepted in unused.values() if accepted.library in read)
    return marked, [Diagnostic(stale.format(each), each.location, "warning") for each in gone]
