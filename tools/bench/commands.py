"""The commands that read stored results: plot, speedups, compare and report."""

import argparse
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..common.command import note
from ..common.diagnostics import (
    Diagnostics,
    Location,
    ToolError,
    UsageError,
    did_you_mean,
    printable,
)
from ..common.output import print_rows
from ..common.writer import write_file
from . import figures, tables
from . import report as page
from .comparison import MIN_SAMPLES, Comparison, Criteria, compare_runs
from .curves import Baseline, Curve, curves_of, rows_of_curves
from .inputs import read_runs
from .results import REFERENCE, Run, describe


def plot(options: argparse.Namespace) -> int:
    path, image_format = _image_path(options.output)
    diagnostics = Diagnostics()
    runs = read_runs(options.files, diagnostics)
    results = [result for run in runs for result in run.results]
    wrong = _warn_of_wrong_results(runs, diagnostics)
    operations = {result.operation for result in results}
    if (options.operation or ("gemm" if operations == {"gemm"} else "attention")) == "gemm":
        if "gemm" not in operations:
            raise ToolError("there is no GEMM result to plot")
        figure = figures.gemm_figure(runs, options.title)
        counts = f"{sum(r.operation == 'gemm' and bool(r.median_us) for r in results)} rows"
    else:
        if "gemm" in operations and not options.operation:
            note("note: plotting attention; --operation gemm plots the GEMM results")
        baseline = _baseline(options)
        curves = _curves(runs, baseline, options, diagnostics)
        figure = figures.attention_figure(
            curves,
            title=options.title,
            baseline=baseline.name if baseline else "",
            ideal=options.ideal,
            colorblind=options.colorblind,
        )
        counts = f"{len(curves)} lines, {sum(len(curve.points) for curve in curves)} rows"
    diagnostics.flush()
    write_file(path, figures.picture(figure, image_format, options.dpi))
    note(printable(f"wrote {path} ({counts})"))
    return int(wrong)


def speedups(options: argparse.Namespace) -> int:
    diagnostics = Diagnostics()
    runs = read_runs(options.files, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    rows = rows_of_curves(_curves(runs, _baseline(options), options, diagnostics))
    diagnostics.flush()
    if options.format == "table":
        constant = [n for n in ("settings", "file", "run") if len({row[n] for row in rows}) == 1]
        rows = tables.for_reading(rows, constant)
    print_rows(rows, options.format)
    return int(wrong)


def compare(options: argparse.Namespace) -> int:
    diagnostics = Diagnostics()
    old, new = read_runs([options.old, options.new], diagnostics)
    comparisons = compare_runs(old, new, Criteria(options.threshold / 100, options.alpha))
    ours = [comparison for comparison in comparisons if comparison.result.is_ours]
    if not any(c.ratio or c.is_regression for c in ours):
        examples = " and ".join(f"'{describe(run.results[0].case)}'" for run in (old, new))
        diagnostics.error(f"no case has a time in both files; they start with {examples}")
    for name in sorted(old.machine.keys() & new.machine.keys()):
        if old.machine[name] != new.machine[name]:
            diagnostics.warning(
                f"{name} was {old.machine[name]}, and is {new.machine[name]}",
                Location(new.name),
            )
    diagnostics.flush()
    rows = [comparison.row() for comparison in comparisons]
    if options.format == "table":
        alike = [n for n in ("operation", "implementation") if len({r[n] for r in rows}) == 1]
        rows = tables.for_reading(rows, alike)
    print_rows(rows, options.format)
    _summarize(ours, options.threshold)
    return int(any(comparison.is_regression for comparison in comparisons))


def report(options: argparse.Namespace) -> int:
    _check_folder(options.output)
    diagnostics = Diagnostics()
    runs = read_runs(options.files, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    parts = [(run, page.sections(run, diagnostics)) for run in runs]
    if not any(sections for _, sections in parts):
        diagnostics.error("there is nothing to report")
    diagnostics.flush()
    write_file(options.output, page.render(parts, options.title))
    note(printable(f"wrote {options.output}"))
    return int(wrong)


def _summarize(ours: Sequence[Comparison], threshold: float) -> None:
    timed = [comparison for comparison in ours if comparison.ratio]
    verdicts = Counter(comparison.verdict for comparison in ours)
    if untested := sum(comparison.p_value is None for comparison in timed):
        note(
            f"note: {untested} of {len(timed)} cases have too few repetitions for the rank test "
            f"(at least {MIN_SAMPLES} a side); judged by the {threshold:g}% threshold alone"
        )
    if verdicts["noisy"]:
        note("warning: noisy cases passed the threshold but not the rank test; take more samples")
    if verdicts["removed"]:
        note(f"warning: {verdicts['removed']} cases are missing from the new file")
    summary = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    if ratios := [comparison.ratio for comparison in timed if comparison.ratio]:
        summary += f"; geometric mean of new / old: {statistics.geometric_mean(ratios):.3f}"
    note(summary)


def _baseline(options: argparse.Namespace) -> Baseline | None:
    if options.latency:
        return None
    sources = [given for given in options.baseline if isinstance(given, str)]
    times = dict(given for given in options.baseline if not isinstance(given, str))
    return Baseline(sources[-1] if sources else REFERENCE, times)


def _curves(
    runs: Sequence[Run],
    baseline: Baseline | None,
    options: argparse.Namespace,
    diagnostics: Diagnostics,
) -> list[Curve]:
    curves = curves_of(runs, baseline, diagnostics, options.aggregate)
    for shape in baseline.times_us if baseline else ():
        if shape and all(curve.problem.bnsd != shape for curve in curves):
            diagnostics.warning(f"--baseline: no line has BNSD={shape}")
    for result in (result for run in runs for result in run.results):
        if result.operation == "other":
            place = Location(result.location.file) if result.location else None
            diagnostics.warning("left out: the rows of a table with no sparsity column", place)
    return curves


def _warn_of_wrong_results(runs: Sequence[Run], diagnostics: Diagnostics) -> bool:
    """Whether any of them is ours."""
    wrong = [result for run in runs for result in run.results if result.is_wrong]
    for result in wrong:
        who = "result" if result.is_ours else f"result of {result.implementation}"
        diagnostics.warning(
            f"{result.status} {who} left out, {describe(result.case)}: {result.reason}",
            result.location,
        )
    return any(result.is_ours for result in wrong)


def _image_path(path: Path) -> tuple[Path, str]:
    if path.is_dir():
        raise ToolError("is a folder; name a file in it", Location(str(path)))
    if not path.suffix:
        path = path.with_name(path.name.rstrip(".") + ".png")
    if (name := path.suffix[1:].lower()) not in figures.FORMATS:
        raise UsageError(f"--output: unknown format '{name}'{did_you_mean(name, figures.FORMATS)}")
    _check_folder(path)
    return path, name


def _check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise ToolError("no such folder; create it first", Location(str(path.parent)))
