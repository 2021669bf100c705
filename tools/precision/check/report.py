"""Shows an audit as a terminal table, as Markdown or as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import quote

from ...common.diagnostics import Location, printable
from ...common.grouping import grouped
from ...common.output import format_table
from ...common.text import readable_name
from ..markdown import render
from ..model.claims import Action, Outcome, Verdict
from ..model.support_table import SYMBOLS
from .audit import Audit
from .compare import NOT_A_WHOLE_LIST

_MAX_QUOTE = 300
_EXPLANATIONS = {
    Verdict.NO_EVIDENCE: "the source states no support that can be read",
    Verdict.UNCONFIRMED: "only the YAML names it, and no source is a whole list of such types",
    Verdict.UNMAPPED: "not a known type name; give it an alias with --config",
    Verdict.YAML_ONLY: "the source does not name it as an input or output type",
}


@dataclass(frozen=True)
class Row:
    """An object of the JSON report. `file`, `quote` and `url` show the YAML if `line` is None."""

    library: str
    type: str | None
    source_name: str | None
    source_says: str
    line: int | None
    yaml_says: str | None
    yaml_line: int | None
    verdict: str
    action: str
    reason: str | None
    file: str | None
    quote: str | None
    context: str | None
    url: str | None

    @property
    def place(self) -> str:
        return str(Location(self.file, self.line or self.yaml_line or 0)) if self.file else ""


def json_rows(audit: Audit) -> list[dict[str, Any]]:
    return [asdict(_row(outcome, audit)) for outcome in audit.outcomes]


def markdown_report(audit: Audit) -> str:
    flagged = _flagged([_row(outcome, audit) for outcome in audit.outcomes])
    values = {"audit": audit, "summary": summary(audit), "libraries": _libraries(audit)}
    return render("report.md", flagged=flagged, **values)


def terminal_report(audit: Audit) -> str:
    """One library gets a row for each type; several get an overview, and rows to act on."""
    rows, libraries = [_row(outcome, audit) for outcome in audit.outcomes], _libraries(audit)
    flagged = _flagged(rows)
    is_survey = audit.version or len(libraries) > 1
    overview = [format_table(libraries)] if is_survey and libraries else []
    shown = flagged if is_survey else rows
    table = [format_table([_columns(row) for row in shown])] if shown else []
    evidence = dict.fromkeys(printable(_evidence(row)) for row in flagged)
    return "\n\n".join([*overview, *table, *evidence, summary(audit)]) + "\n"


def _flagged(rows: Sequence[Row]) -> list[Row]:
    return list(dict.fromkeys(_folded(row) for row in rows if row.action != Action.NONE))


def summary(audit: Audit) -> str:
    libraries = _libraries(audit)
    findings = sum(outcome.is_finding for outcome in audit.outcomes)
    counts = {
        "safe to add with --patch": sum(o.action is Action.ADD for o in audit.outcomes),
        "unconfirmed": sum(o.verdict is Verdict.UNCONFIRMED for o in audit.outcomes),
        "accepted": sum(o.action is Action.ACCEPTED for o in audit.outcomes),
        f"stale {'exception' if len(audit.stale) == 1 else 'exceptions'}": len(audit.stale),
    }
    text = (
        f"{len(libraries)} {'library' if len(libraries) == 1 else 'libraries'}: "
        f"{findings} {'finding' if findings == 1 else 'findings'}"
    )
    extras = (f"{count} {label}" for label, count in counts.items() if count)
    text = "; ".join([text if libraries else "No library changed", *extras])
    if audit.unverified:
        text += f". Unchanged, but without full evidence: {', '.join(audit.unverified)}"
    if undecided := dict.fromkeys(o.library for o in audit.outcomes if o.is_undecided):
        return f"{text}. The audit is incomplete for {', '.join(undecided)}."
    return f"{text}."


def _libraries(audit: Audit) -> list[dict[str, Any]]:
    rows = []
    for tag, outcomes in grouped(audit.outcomes, lambda outcome: outcome.library).items():
        verdicts = {outcome.verdict for outcome in outcomes}
        findings = sum(outcome.is_finding for outcome in outcomes)
        states = {
            "no evidence": Verdict.NO_EVIDENCE in verdicts,
            "incomplete": any(outcome.is_undecided for outcome in outcomes),
            "old findings": tag in audit.unchanged,
            "findings": findings,
            "accepted differences": any(o.action is Action.ACCEPTED for o in outcomes),
        }
        status = next((state for state, holds in states.items() if holds), "clean")
        rows.append({"library": tag, "status": status, "findings": findings})
    return rows


def _row(outcome: Outcome, audit: Audit) -> Row:
    claim, entry = outcome.evidence, outcome.entry
    place = claim.mention.location if claim else entry.location if entry else None
    text = url = None
    if place and place.line:
        document = audit.documents[place.file]
        text = "".join(document.lines[place.line - 1 : place.line]).strip()[:_MAX_QUOTE]
        # Without `plain`, GitHub renders a page and drops the line anchor.
        address = f"{document.url}?plain=1" if document.url else quote(readable_name(place.file))
        url = f"{address}#L{place.line}"
    return Row(
        library=outcome.library,
        type=outcome.type,
        source_name=claim.mention.name if claim else None,
        source_says=outcome.source_says,
        line=claim.mention.location.line if claim else None,
        yaml_says=SYMBOLS[entry.level] if entry else None,
        yaml_line=entry.location.line if entry else None,
        verdict=outcome.verdict,
        action=outcome.action,
        reason=outcome.reason or _EXPLANATIONS.get(outcome.verdict),
        file=readable_name(place.file) if place else None,
        quote=text,
        context=claim.context[:_MAX_QUOTE] or None if claim else None,
        url=url,
    )


def _folded(row: Row) -> Row:
    """A library without evidence is one line to a reader, however many types it has."""
    if row.verdict != Verdict.NO_EVIDENCE or row.reason == NOT_A_WHOLE_LIST:
        return row
    return replace(row, type=None, yaml_says=None, yaml_line=None, file=None, quote=None, url=None)


def _columns(row: Row) -> dict[str, Any]:
    keys = ("library", "type", "source_says", "line", "yaml_says", "verdict")
    action = None if row.action == Action.NONE else row.action
    return {**{key: getattr(row, key) for key in keys}, "action": action}


def _evidence(row: Row) -> str:
    if row.verdict in (Verdict.NO_EVIDENCE, Verdict.NOT_CHECKED):
        return f"{' '.join(filter(None, (row.library, row.type)))}: {row.verdict}: {row.reason}"
    link = row.url if row.url and "://" in row.url else None
    details = (f"> {row.quote}", row.context, row.reason, link)
    heading = f"{row.place}: {row.library} {row.type}: {row.verdict}"
    return "\n    ".join([heading, *filter(None, details)])
