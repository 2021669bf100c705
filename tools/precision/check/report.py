"""Shows an audit as a terminal table, as Markdown or as JSON."""

from collections.abc import Sequence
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

# An object of the JSON report. `file`, `quote` and `url` show the YAML if `line` is None.
Row = dict[str, Any]


def json_rows(audit: Audit) -> list[Row]:
    return [_row(outcome, audit) for outcome in audit.outcomes]


def markdown_report(audit: Audit) -> str:
    values = {"audit": audit, "summary": summary(audit), "libraries": _libraries(audit)}
    return render("report.md", flagged=_flagged(json_rows(audit)), place=_place, **values)


def terminal_report(audit: Audit) -> str:
    """One library gets a row for each type; several get an overview, and rows to act on."""
    rows, libraries = json_rows(audit), _libraries(audit)
    flagged = _flagged(rows)
    is_survey = audit.version or len(libraries) > 1
    overview = [format_table(libraries)] if is_survey and libraries else []
    shown = flagged if is_survey else rows
    table = [format_table([_columns(row) for row in shown])] if shown else []
    evidence = dict.fromkeys(printable(_evidence(row)) for row in flagged)
    return "\n\n".join([*overview, *table, *evidence, summary(audit)]) + "\n"


def _flagged(rows: Sequence[Row]) -> list[Row]:
    folded = (_folded(row) for row in rows if row["action"] != Action.NONE)
    return list({tuple(row.values()): row for row in folded}.values())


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
    place = shown.mention.location if (shown := claim or entry) else None
    text = url = None
    if place and place.line:
        lines, page = audit.documents[place.file]
        text = "".join(lines[place.line - 1 : place.line]).strip()[:_MAX_QUOTE]
        # Without `plain`, GitHub renders a page and drops the line anchor.
        address = f"{page}?plain=1" if page else quote(readable_name(place.file))
        url = f"{address}#L{place.line}"
    return {
        "library": outcome.library,
        "type": outcome.type,
        "source_name": claim.mention.name if claim else None,
        "source_says": outcome.source_says,
        "line": claim.mention.location.line if claim else None,
        "yaml_says": SYMBOLS[entry.level] if entry else None,
        "yaml_line": entry.mention.location.line if entry else None,
        "verdict": outcome.verdict,
        "action": outcome.action,
        "reason": outcome.reason or _EXPLANATIONS.get(outcome.verdict),
        "file": readable_name(place.file) if place else None,
        "quote": text,
        "context": claim.context[:_MAX_QUOTE] or None if claim else None,
        "url": url,
    }


def _folded(row: Row) -> Row:
    """A library without evidence is one line to a reader, however many types it has."""
    if row["verdict"] != Verdict.NO_EVIDENCE or row["reason"] == NOT_A_WHOLE_LIST:
        return row
    return row | dict.fromkeys(("type", "yaml_says", "yaml_line", "file", "quote", "url"))


def _columns(row: Row) -> dict[str, Any]:
    keys = ("library", "type", "source_says", "line", "yaml_says", "verdict")
    action = None if row["action"] == Action.NONE else row["action"]
    return {**{key: row[key] for key in keys}, "action": action}


def _place(row: Row) -> str:
    return str(Location(row["file"], row["line"] or row["yaml_line"] or 0)) if row["file"] else ""


def _evidence(row: Row) -> str:
    library, name, verdict = row["library"], row["type"], row["verdict"]
    if verdict in (Verdict.NO_EVIDENCE, Verdict.NOT_CHECKED):
        return f"{' '.join(filter(None, (library, name)))}: {verdict}: {row['reason']}"
    link = row["url"] if "://" in (row["url"] or "") else None
    details = (f"> {row['quote']}", row["context"], row["reason"], link)
    return "\n    ".join([f"{_place(row)}: {library} {name}: {verdict}", *filter(None, details)])
