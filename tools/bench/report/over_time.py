"""The page's chapter on a history: what became slower, and each case over time."""

from collections import Counter
from collections.abc import Sequence

from ...common.grouping import grouped
from ...common.results import Run
from ..analysis.comparison import Comparison, Criteria
from ..analysis.notation import count, operation_name
from ..analysis.timeline import timeline
from . import provenance, verdicts
from .drawing import MAX_PANELS, draw
from .page import Chapter, Section

_MOST_FINDINGS = 6
_HEADINGS = {"old": "best level", "new": "now", "ratio": "time, now / best"}


def history_chapter(
    name: str, comparisons: Sequence[Comparison], runs: Sequence[Run], criteria: Criteria
) -> Chapter:
    """`comparisons` have the worst first."""
    sections = []
    for title, group in grouped(comparisons, _title).items():
        tally = Counter(map(verdicts.verdict_of, group))
        findings = [
            f"{c.name} takes {c.ratio.value - 1:.0%} longer than at its best level: a {c.onset}."
            for c in group[:_MOST_FINDINGS]
            if c.ratio and c.onset
        ]
        findings.append(", ".join(f"{n:,} {verdict}" for verdict, n in tally.items()) + ".")
        figure = draw([timeline(c, runs, criteria.threshold) for c in group[:MAX_PANELS]])
        drawn = f"the plot has the worst {MAX_PANELS}" if group[MAX_PANELS:] else ""
        grid = {_HEADINGS.get(name, name): cells for name, cells in verdicts.table(group).items()}
        sections.append(Section(f"{title} over time", drawn, findings, grid, figure, ""))
    first, last = (provenance.headline(run.machine) for run in (runs[0], runs[-1]))
    headline = {
        key: f"{first[key] or 'not recorded'} to {last[key]}" if last[key] else ""
        for key in ("When", "Commit")
    }
    cautions = [line.partition(": ")[2] + "." for line in verdicts.cautions(comparisons, criteria)]
    return Chapter(Run(f"{name}: {count(len(runs), 'run')}", {}, []), headline, sections, cautions)


def _title(comparison: Comparison) -> str:
    return comparison.result.tool or operation_name(comparison.result.operation)
