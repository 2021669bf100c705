"""`compare` is the gate."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass

from ...common.command import Parser, flag, format_flag, number_from
from ...common.diagnostics import Diagnostic, Diagnostics, Location, UsageError
from ...common.output import Format
from ...common.results import Run, first_few, joined
from ..analysis.comparison import Allowance, Comparison, Criteria, Verdict, compare_runs, mismatch
from ..analysis.history import compare_history, latest
from ..outcome import Outcome
from ..report import grids, provenance, verdicts
from .flags import FORMATS, words_from
from .history import History


@dataclass(frozen=True)
class CompareRequest:
    source: History
    baseline: str | None = flag("with --history: judge the ratio to this peer", "PEER")
    format: Format = format_flag("markdown")

    @staticmethod
    def add_flags(command: Parser) -> None:
        add = command.add_argument
        add("files", action="append", metavar="OLD", help=f"{FORMATS}; with --history, a new run")
        # With `*`, a flag between the two files would leave the second unclaimed.
        add("files", nargs="+", action="extend", metavar="NEW", help="likewise").required = False
        forms = ("%(prog)s [FLAG...] OLD NEW", "%(prog)s [FLAG...] --history FOLDER NEW...")
        command.usage = "\n       ".join(forms)
        level = "the significance level (default: %(default)s)"
        add("--alpha", type=number_from(1e-12, 0.5), default=Criteria.alpha, help=level)
        allowed = (
            "pass what was not judged: removed (cases that the new file lacks), noisy (those too "
            "scattered to judge) or other-machine"
        )
        words = words_from(*(each.value for each in Allowance))
        add("--allow", type=words, action="extend", metavar="WHAT,...", help=allowed)
        # It asks for what is the default.
        add("--fail-on", type=words_from("noisy", "removed"), help=argparse.SUPPRESS)


def compare(request: CompareRequest, diagnostics: Diagnostics) -> Outcome:
    source, criteria = request.source, request.source.criteria
    if source.history:
        past, runs = source.read(diagnostics)
        old, new = latest(past), joined(runs)
        comparisons = compare_history(past, runs, criteria, request.baseline, diagnostics)
    elif len(source.inputs.files) != 2 or request.baseline:
        raise UsageError("give OLD and NEW; or --history FOLDER, for several runs or a --baseline")
    else:
        old, new = runs = source.inputs.read(diagnostics)
        comparisons = compare_runs(old, new, criteria)
    for run in runs:
        advice = "cannot judge this row: {}; mend it, or run the benchmark again"
        damage = [Diagnostic(advice.format(each.problem), each.location) for each in run.damage]
        diagnostics.extend(first_few(damage))
    _check_direction(comparisons, new, diagnostics)
    if not any(c.counts and (c.ratio or c.is_regression) for c in comparisons):
        cause = "only peers do" if any(c.ratio for c in comparisons) else mismatch(old, new)
        diagnostics.error(f"no case has a time in both files; {cause}")
    hardware, others = provenance.changes(old, new)
    for change in (changes := [*hardware, *others]):
        diagnostics.warning(change, Location(new.name))
    diagnostics.raise_errors()
    for objection in (objections := verdicts.objections(comparisons, criteria, hardware)):
        diagnostics.error(objection, Location(new.name))
    notes = [*verdicts.cautions(comparisons, criteria), verdicts.total(comparisons)]
    failed = any(comparison.fails(criteria) for comparison in comparisons)
    if request.format is Format.JSON:
        return Outcome([comparison.row() for comparison in comparisons], "", notes, failed)
    if request.format is Format.MARKDOWN:
        text = verdicts.markdown(comparisons, criteria, (old, new), changes, objections)
        return Outcome(None, text, notes, failed)
    return Outcome(None, grids.as_text(verdicts.table(comparisons)), notes, failed)


def _check_direction(comparisons: Sequence[Comparison], new: Run, diagnostics: Diagnostics) -> None:
    """With no change past the threshold, the verdict is the same whichever way is better."""
    unknown = [c for c in comparisons if c.ratio and c.new and c.new.more_is_better is None]
    problem = (
        "Triton's CSV does not say whether more is better; give --unit, such as ms or TFLOPS, "
        "or --better higher or lower"
    )
    if any(c.verdict is not Verdict.SAME and c.ratio and c.ratio.value != 1 for c in unknown):
        raise UsageError(f"some values changed, and {problem}", Location(new.name))
    if unknown:
        diagnostics.warning(problem, Location(new.name))
