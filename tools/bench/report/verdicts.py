"""A comparison for people: its summary, its table, and Markdown for a pull request."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence

from ...common.diagnostics import printable
from ...common.results import Run
from ..analysis.comparison import Allowance, Comparison, Criteria, Evidence, Verdict
from ..analysis.estimates import MIN_SAMPLES
from ..analysis.notation import count, factor
from .grids import Cell, Grid, columns, measured

# A comment on GitHub holds 65,536 characters.
_MOST_CHARACTERS = 60_000
_MOST_UNCHANGED = 50
# Columns that say nothing where all their cells are alike.
_CONTEXT = ("operation", "backend", "implementation")
_ORDER = {verdict: rank for rank, verdict in enumerate(Verdict)}


def cautions(comparisons: Sequence[Comparison], criteria: Criteria) -> list[str]:
    """What the verdicts rest on."""
    ours = [comparison for comparison in comparisons if comparison.counts]
    evidence = Counter(comparison.evidence for comparison in ours if comparison.ratio)
    alone = f"judged by the {criteria.threshold * 100:g}% threshold alone"
    few = f"had too few repetitions for the rank test ({MIN_SAMPLES} a side)"
    texts = {
        Evidence.STATED_NOISE: "judged by the noise that the files state, for lack of samples",
        Evidence.FEW_SAMPLES: f"{few}; {alone}",
        Evidence.RANGES: f"{few}; judged by the threshold, and by whether their samples overlap",
        Evidence.NONE: f"had neither repetitions nor a stated noise; {alone}",
        Evidence.FEW_RUNS: f"had too few earlier runs to show their noise; {alone}",
    }
    lines = [
        f"note: {evidence[kind]:,} of {count(evidence.total(), 'case')} {text}"
        for kind, text in texts.items()
        if evidence[kind]
    ]
    if hidden := [c for c in ours if c.course and c.verdict is Verdict.NOISY]:
        lines.append(
            f"warning: in {count(len(hidden), 'case')} the noise is as wide as the threshold, so "
            "a slowdown shows only after some more runs"
        )
    if failing := sum(c.verdict is Verdict.UNTIMED and c.result.is_wrong for c in ours):
        lines.append(f"warning: {count(failing, 'case')} gave an error, and had no time before")
    return lines


def objections(
    comparisons: Sequence[Comparison], criteria: Criteria, hardware: Sequence[str]
) -> list[str]:
    """What fails the gate because it was not judged. `hardware` is how the machines differ."""
    failing = [comparison for comparison in comparisons if comparison.fails(criteria)]
    lines = []
    if removed := sum(comparison.verdict is Verdict.REMOVED for comparison in failing):
        lines.append(
            f"the new file lacks {count(removed, 'case')} that the old one timed; "
            "if that is meant, give --allow removed"
        )
    if unjudged := [c for c in failing if c.verdict is Verdict.UNJUDGED]:
        remedy = "as the times scatter too widely; take more samples"
        if any(c.new and c.new.rounding and c.new.spread is None for c in unjudged):
            remedy = "as the values have too few digits; raise save_precision in Triton"
        elif unjudged[0].course:
            remedy = "as the runs scatter too widely; give more new runs, or a peer as --baseline"
        lines.append(f"{count(len(unjudged), 'case')} could not be judged, {remedy}")
    if hardware and Allowance.OTHER_MACHINE not in criteria.allow:
        lines.append(
            "other hardware can hide a slowdown; time both on one kind of machine, "
            "or give --allow other-machine"
        )
    return lines


def total(comparisons: Sequence[Comparison]) -> str:
    ours = [comparison for comparison in comparisons if comparison.counts]
    verdicts = Counter(comparison.verdict for comparison in ours)
    line = ", ".join(f"{verdicts[each]} {each.value}" for each in Verdict if verdicts[each])
    if ratios := [comparison.ratio.value for comparison in ours if comparison.ratio]:
        line += f"; geometric mean of new / old time: {statistics.geometric_mean(ratios):.3f}"
    return line


def table(comparisons: Sequence[Comparison]) -> Grid:
    grid = columns(list(map(_cells, comparisons)))
    return {n: cells for n, cells in grid.items() if n not in _CONTEXT or len(set(cells)) > 1}


def _cells(comparison: Comparison) -> dict[str, Cell]:
    result, ratio, p_value = comparison.result, comparison.ratio, comparison.p_value
    verdict = verdict_of(comparison)
    kind = verdict if verdict in ("slower", "faster") else "number"
    shown = Cell(factor(ratio, comparison.is_within_noise), kind, ratio.spread) if ratio else Cell()
    return {
        "operation": Cell("" if result.tool else result.operation, "name"),
        "case": Cell(result.case_name, "name"),
        "backend": Cell(result.backend, "name"),
        "implementation": Cell(result.implementation, "name"),
        "runs": Cell(str(len(comparison.course) or ""), "number"),
        "old": measured(comparison.old),
        "new": measured(comparison.new),
        "ratio": shown,
        "p_value": Cell("" if p_value is None else f"{p_value:.4f}", "number"),
        "verdict": Cell(verdict),
        "began": Cell(str(comparison.onset or "")),
        "kernel": Cell(comparison.kernel, "name"),
        "reason": Cell(result.reason),
    }


def markdown(
    comparisons: Sequence[Comparison],
    criteria: Criteria,
    runs: Sequence[Run],
    changes: Sequence[str],
    objected: Sequence[str],
) -> str:
    """`changes` are those of the machine. Users' text is code, so it mentions and links nothing."""
    ordered = sorted(comparisons, key=badness)
    unchanged = [c for c in ordered if c.verdict is Verdict.SAME]
    hidden = set(map(id, unchanged[_MOST_UNCHANGED:]))
    shown = [comparison for comparison in ordered if id(comparison) not in hidden]
    grid, blank = table(shown), [Cell()] * len(shown)
    names = {name: cells for name, cells in grid.items() if cells[0].kind == "name"}
    headings = ["Verdict", *map(str.capitalize, names), "Old", "New", "Time, new / old"]
    rules = ["---"] * (1 + len(names)) + ["---:"] * 3
    rows, size = [headings, rules], 0
    for index, comparison in enumerate(shown):
        verdict = verdict_of(comparison)
        verdict = f"**{verdict}**" if comparison.fails(criteria) else verdict
        if comparison.verdict is Verdict.BROKEN and comparison.result.reason:
            verdict += ": " + _code(comparison.result.reason[:200])
        verdict += f": {_code(str(comparison.onset))}" if comparison.onset else ""
        cells = [verdict, *(_code(column[index].text) for column in names.values())]
        cells += [_figure(grid.get(name, blank)[index]) for name in ("old", "new", "ratio")]
        if (size := size + len(" | ".join(cells)) + 5) > _MOST_CHARACTERS:
            break
        rows.append(cells)
    old, new = (_code(run.commit) for run in runs)
    if old == new:
        old, new = (_code(run.name) for run in runs)
    notes = [f"{line}." for line in objected]
    notes += [line.partition(": ")[2] + "." for line in cautions(comparisons, criteria)]
    notes += [f"The machine differs: {_code(change)}." for change in changes]
    not_shown = [*shown[len(rows) - 2 :], *unchanged[_MOST_UNCHANGED:]]
    if left_out := Counter(comparison.verdict for comparison in not_shown):
        notes.append(f"Not shown: {', '.join(f'{n:,} {v.value}' for v, n in left_out.items())}.")
    headline = _headline(comparisons, criteria, bool(objected))
    has_history = any(comparison.course for comparison in comparisons)
    old = f"the history up to {old}" if has_history else old
    parts = [
        f"**{headline}** from {old} to {new}: {total(comparisons)}.",
        "\n".join(f"| {' | '.join(cells)} |" for cells in rows),
        "\n".join(f"- {note}" for note in notes),
        f"The threshold is {criteria.threshold * 100:g}%. "
        f"± is the spread of the {'runs' if has_history else 'samples'}, "
        "and \\~ marks a difference that may be noise.",
    ]
    return "\n\n".join(filter(None, parts))


def _headline(comparisons: Sequence[Comparison], criteria: Criteria, objected: bool) -> str:
    if regressions := sum(comparison.is_regression for comparison in comparisons):
        return count(regressions, "regression")
    if unjudged := sum(c.counts and c.verdict is Verdict.UNJUDGED for c in comparisons):
        return f"{count(unjudged, 'case')} could not be judged"
    if missing := sum(comparison.fails(criteria) for comparison in comparisons):
        return f"{count(missing, 'case')} missing"
    return "Not judged" if objected else "No regression"


def badness(comparison: Comparison) -> tuple[object, ...]:
    ratio = comparison.ratio.value if comparison.ratio else 0
    return not comparison.counts, _ORDER[comparison.verdict], -ratio


def verdict_of(comparison: Comparison) -> str:
    return comparison.verdict.value + ("" if comparison.counts else " (peer)")


def _figure(cell: Cell) -> str:
    """Its unit may be a user's text, and two tildes in a line would strike out what is between."""
    text = printable(f"{cell.text or '-'} {cell.plus_minus}".strip())
    return re.sub(r"[\\`*_\[\]<>|&~$#@]", r"\\\g<0>", text)


def _code(text: str) -> str:
    text = printable(" ".join(text.split())).replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * (len(fence) > 1 or text.endswith("\\"))
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""
