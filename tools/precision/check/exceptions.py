"""The file of differences that a person has accepted."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostic, Diagnostics, did_you_mean
from ...common.fields import open_versioned
from ...common.text import TextFile
from ..model.claims import Action, Outcome, Verdict
from ..model.type_names import TypeNames, spelling_key

# By library and the spelling key of a type, or of a file that cannot be read in full: the reason,
# and the warning to give if it no longer applies.
Exceptions = dict[tuple[str, str], tuple[str, Diagnostic]]


def read_exceptions(source: TextFile, tags: Collection[str], names: TypeNames) -> Exceptions:
    fields = open_versioned(source, diagnostics := Diagnostics(), "exceptions")
    found: Exceptions = {}
    for record in fields.records(fields.node("exceptions"), "exceptions"):
        keys = ("library", "file" if "file" in record.keys else "type", "reason")
        record.reject_unknown_keys(keys, diagnostics)
        library, name, reason = (fields.required_text(record, key) for key in keys)
        name = name if "file" in keys else names.canonical(name)
        if library and library not in tags:
            place = record.values["library"].location
            diagnostics.error(f"unknown library '{library}'{did_you_mean(library, tags)}", place)
        subject = library, spelling_key(name)
        stale = f"stale exception: {library} has no difference in {name}; remove it"
        warning = Diagnostic(stale, record.location, "warning")
        _, first = found.setdefault(subject, (reason, warning))
        if first is not warning:
            fields.error(f"repeated exception (first at {first.location}); keep one", record)
    diagnostics.raise_errors()
    return found


def apply_exceptions(
    outcomes: Sequence[Outcome], exceptions: Exceptions
) -> tuple[list[Outcome], list[Diagnostic]]:
    """The outcomes with the accepted ones marked, and a warning for each stale exception."""
    unused = dict(exceptions)
    marked = []
    for outcome in outcomes:
        subject = outcome.type or outcome.unread_file
        key = outcome.library, spelling_key(subject)
        if subject and outcome.action is not Action.NONE and key in exceptions:
            unused.pop(key, None)
            outcome = replace(outcome, action=Action.ACCEPTED, reason=exceptions[key][0])
        elif outcome.verdict is Verdict.UNCONFIRMED:
            unused.pop(key, None)
        marked.append(outcome)
    # Only a library that was read in full can show that a difference is gone.
    lacking = (Verdict.NO_EVIDENCE, Verdict.NOT_CHECKED)
    unread = {outcome.library for outcome in outcomes if outcome.verdict in lacking}
    read = {outcome.library for outcome in outcomes} - unread
    return marked, [stale for (library, _), (_, stale) in unused.items() if library in read]
