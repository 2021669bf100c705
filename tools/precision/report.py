"""Shows an audit as a terminal table, as Markdown or as JSON."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..common.diagnostics import Location, printable
from ..common.output import format_table, print_rows
from ..common.templates import template_environment
from .audit import Audit
from .model import Action, Outcome, Verdict
from .support_table import SYMBOLS

_MAX_QUOTE = 300
_EXPLANATIONS = {
    Verdict.NO_EVIDENCE: "the source states no support that can be read",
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


def print_report(audit: Audit, output_format: str) -> None:
    rows = [_row(outcome, audit) for outcome in audit.outcomes]
    flagged = list(dict.fromkeys(_folded(row) for row in rows if row.action != Action.NONE))
    if output_format == "json":
        print_rows([asdict(row) for row in rows], "json")
    elif output_format == "markdown":
        values = {"audit": audit, "summary": summary(audit), "libraries": _libraries(audit)}
        print(_render("report.md.j2", flagged=flagged, **values), end="")
    else:
        libraries = _libraries(audit)
        overview = [format_table(libraries)] if audit.version and libraries else []
        shown = flagged if audit.version else rows
        table = [format_table([_columns(row) for row in shown])] if shown else []
        evidence = dict.fromkeys(printable(_evidence(row)) for row in flagged)
        print("\n\n".join([*overview, *table, *evidence, summary(audit)]))


def print_markdown_table(rows: Sequence[Mapping[str, Any]]) -> None:
    print(_render("table.md.j2", rows=rows), end="")


def summary(audit: Audit) -> str:
    libraries = _libraries(audit)
    findings = sum(outcome.is_finding for outcome in audit.outcomes)
    counts = {
        "safe to add with --patch": sum(o.action is Action.ADD for o in audit.outcomes),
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
    for tag in dict.fromkeys(outcome.library for outcome in audit.outcomes):
        outcomes = [outcome for outcome in audit.outcomes if outcome.library == tag]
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
        address = f"{document.url}?plain=1" if document.url else quote(place.file, errors="replace")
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
        file=place.file if place else None,
        quote=text,
        context=claim.context[:_MAX_QUOTE] or None if claim else None,
        url=url,
    )


def _folded(row: Row) -> Row:
    """A library without evidence is one line to a reader, however many types it has."""
    if row.verdict != Verdict.NO_EVIDENCE:
        return row
    return replace(row, type=None, yaml_says=None, yaml_line=None, file=None, quote=None, url=None)


def _columns(row: Row) -> dict[str, Any]:
    keys = ("library", "type", "source_says", "line", "yaml_says", "verdict")
    action = None if row.action == Action.NONE else row.action
    return {**{key: getattr(row, key) for key in keys}, "action": action}


def _evidence(row: Row) -> str:
    if row.verdict in (Verdict.NO_EVIDENCE, Verdict.NOT_CHECKED):
        return f"{row.library}: {row.verdict}: {row.reason}"
    link = row.url if row.url and "://" in row.url else None
    details = (f"> {row.quote}", row.context, row.reason, link)
    heading = f"{row.place}: {row.library} {row.type}: {row.verdict}"
    return "\n    ".join([heading, *filter(None, details)])


def _render(template: str, **values: Any) -> str:
    environment = template_environment(Path(__file__).parent / "templates")
    environment.filters.update(text=_markdown_text, code=_markdown_code, address=_markdown_address)
    return environment.get_template(template).render(values)


def _markdown_text(value: object) -> str:
    text = printable(" ".join(str("-" if value is None else value).split()))
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"


def _markdown_address(url: str) -> str:
    return quote(url, safe="%/:?=#")
