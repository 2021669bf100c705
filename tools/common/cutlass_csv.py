"""Reads the CSV of cutlass_profiler, from its --output file or the end of what it prints."""

import re
from dataclasses import replace

from .csv_table import Record, header_delimiter, parameter, records, whole_number
from .diagnostics import Diagnostics, did_you_mean
from .results import LONGEST_US, Case, Result, Run, Status, Value, describe
from .text import TextFile

TOOL = "cutlass_profiler"

HEADINGS = ("operationkind", "provider", "operation", "disposition", "status", "runtime")
_MEASURED = re.compile(r"problem|bytes|flops|flops/byte|gb/s|gflops|runtime_\d+|")
# These only repeat the kernel's name, but for the cluster of a kernel that takes it at run time.
_OF_THE_KERNEL = re.compile(r"op_class|accum|stages|m(in|ax)_cc|(cta|warps|inst|cluster)_[mnk].*")
_RUN_TIME_CLUSTER = "_0x0x1"
# Settings that change how a problem is solved, and not the problem.
_KNOBS = ("split_k_", "raster_order", "swizzle_size", "use_pdl", "cluster_")
# Left out of a label, so that releases that print different columns agree.
_USUAL: dict[str, Value] = {
    "gemm_kind": "universal",
    "alpha": 1,
    "beta": 0,
    "batch_count": 1,
    "g": 1,
    "split_k_mode": "serial",
    "split_k_slices": 1,
    "raster_order": "heuristic",
    "swizzle_size": 1,
    "use_pdl": "false",
    "enable_sm90_mixed_dtype_shuffle_test": "false",
    "runtime_input_datatype_a": "invalid",
    "runtime_input_datatype_b": "invalid",
    "eq_gemm_provider": "none",
    "conv_mode": "cross",
}
# Every other number of a problem is a size or a count.
_FRACTIONS = re.compile("alpha|beta")
# A name has the type of its instruction, as in s1688tf32gemm and s64x128x8tf32gemm.
_ROUNDED_TO = re.compile(r"tf32|(?<=\d)b?f16(?=[a-z]{2})|bf16x\d")
_DISPOSITIONS = {
    **dict.fromkeys(("passed", "not_verified", "not_run"), Status.PASSED),
    **dict.fromkeys(("not_supported", "invalid_problem"), Status.UNSUPPORTED),
    **dict.fromkeys(("failed", "invalid"), Status.FAILED),
    "incorrect": Status.INCORRECT,
}


def recognises(source: TextFile) -> bool:
    return bool(header_delimiter(source, HEADINGS))


def read(source: TextFile, diagnostics: Diagnostics) -> Run:
    rows = list(records(source, HEADINGS))
    # --tags adds columns in front. One that never changes describes the run, and not a case.
    tags = {}
    for name in rows[0].cells if rows and "problem" in rows[0].cells else ():
        if name == "problem" or name in HEADINGS:
            break
        if name and not _MEASURED.fullmatch(name) and len({r.cells.get(name) for r in rows}) == 1:
            tags[name] = rows[0].cells[name]
    results = []
    for row in rows:
        with diagnostics.catching(row.place):
            results.append(_result(row, tags))
    return Run(source.name, tags, results)


def as_candidate(result: Result) -> Result:
    """For choosing kernels: a kernel with its settings competes on the bare problem."""
    fields = _unusual(result.case)
    knobs = [f"--{name}={fields.pop(name)}" for name in list(fields) if name.startswith(_KNOBS)]
    kernel = " ".join([result.kernel, *knobs])
    return replace(result, case=fields | _precision(result), kernel=kernel)


def _precision(result: Result) -> dict[str, str]:
    """A kernel that rounds its inputs or its sums more coarsely is faster by computing less."""
    name = result.kernel.casefold()
    found = {
        "accum": result.details["accum"] or "f16" * bool(re.search(r"_h\d{3}|_h\d+x", name)),
        "accum_mode": "fast" * ("fastaccum" in name),
    }
    inputs = (str(result.case.get(key)) for key in ("A", "B", "activation", "filter"))
    if any(operand.startswith(("f32:", "cf32:")) for operand in inputs):
        found["op_class"] = result.details["op_class"]
        if named := _ROUNDED_TO.search(name):
            found["rounding"] = named[0]
        elif "tensorop" in name:
            # Unless the name says otherwise, 2.x splits each number in three, and 3.x rounds it.
            found["rounding"] = "tf32" if name.startswith("cutlass3x") else "3xtf32"
    return {key: text for key, text in found.items() if text}


def _result(row: Record, tags: dict[str, str]) -> Result:
    row.check_length()
    kind, kernel = row.cells["operationkind"].casefold(), row.cells["operation"]
    if not kind or not kernel:
        raise ValueError("OperationKind or Operation (the kernel's name) is empty")
    case: dict[str, Value] = {}
    for name, cell in row.cells.items():
        # The last column. Past it are someone's remarks, unless the columns were moved about.
        if name == "gflops" and "n" in case and row.headings[0].casefold() in (*tags, "problem"):
            break
        if not cell or name in HEADINGS or name in tags or _MEASURED.fullmatch(name):
            continue
        if _OF_THE_KERNEL.fullmatch(name) and not (
            name.startswith("cluster") and _RUN_TIME_CLUSTER in kernel
        ):
            continue
        # A GEMM's C is an operand, and a convolution's c a size.
        operand = len(name) == 1 and ":" in cell
        size = None if _FRACTIONS.fullmatch(name) else whole_number(cell)
        value = parameter(cell.casefold()) if size is None else size
        if name in ("m", "n", "k") and type(value) is not int:
            raise ValueError(f"{name} is '{cell}'; expected a whole number")
        case[name.upper() if operand else name] = value
    disposition = row.cells["disposition"].casefold().replace(" ", "_")
    if disposition not in _DISPOSITIONS:
        hint = did_you_mean(disposition, _DISPOSITIONS)
        raise ValueError(f"unknown Disposition '{row.cells['disposition']}'{hint}")
    status, time = _DISPOSITIONS[disposition], 0.0
    if status is Status.PASSED:
        time = 1e3 * _amount(row, "runtime", LONGEST_US / 1e3)
        if not time or row.cells["status"].casefold() != "success":
            status = Status.FAILED if "internal" in row.cells["status"] else Status.UNSUPPORTED
    passed, provider = status is Status.PASSED, row.cells["provider"]
    return Result(
        kind,
        provider,
        case,
        (time,) if passed else (),
        status,
        "" if passed else f"Disposition is {disposition}, and Status {row.cells['status']}",
        kernel=kernel,
        operations=_count(row, "flops"),
        details={
            "bytes": _count(row, "bytes"),
            **{name: row.cells.get(name, "").casefold() for name in ("accum", "op_class")},
        },
        location=row.place,
        tool=TOOL,
        label=f"{kind} {describe(dict(sorted(_unusual(case).items())))}",
        is_peer=provider.casefold() != "cutlass",
    )


def _count(row: Record, name: str) -> float:
    return whole_number(row.cells.get(name, "")) or _amount(row, name, 1e30)


def _amount(row: Record, name: str, most: float) -> float:
    value = row.number(name) or 0
    if value and not 1e-12 <= value <= most:
        raise ValueError(f"{name} is '{row.cells[name]}'; expected a number, 0 or more")
    return value


def _unusual(case: Case) -> dict[str, Value]:
    usual = {**_USUAL, "D": case.get("C")}
    return {name: value for name, value in case.items() if value != usual.get(name)}
