"""Reads the latency tables of attention_bench and of the Ascend benchmark drivers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...common.csv_table import to_number, whole_number
from ...common.diagnostics import Diagnostics, Location, ToolError, did_you_mean
from ...common.results import MAX_ROWS, OURS, REFERENCE, Damage, Result, Run, Status, Value
from ...common.text import TextFile
from .values import is_time

_OUR, _REF, _CHECK = "our_latency_[usec]", "ref_latency_[usec]", "outputs_equal"
_SIZES = ("b", "h", "s_q", "s_kv", "d")
_CURRENT = ("block_shape", "h", "b", "s_q", "s_kv", "d", "frame", "sparsity", _CHECK, _REF, _OUR)
# The only block shape that the operator had before the column existed.
_FIRST_BLOCK_SHAPE = "128x512"
_NO_VALUE = ("n/a", "na", "-", "none")
_STATUS = {"no": Status.INCORRECT, "false": Status.INCORRECT, "infeasible": Status.UNSUPPORTED}
_PASSED = ("yes", "true", *_NO_VALUE)
_DTYPES = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}

# A job's log also holds its environment, secrets included, so no other variable is kept.
_CASE_SETTINGS = ("DTYPE", "THREADS", "CAUSAL", "KV_HEADS")
# These count only in a banner, which runs from DTYPE to the table.
_BANNER_SETTINGS = (
    *("BACKEND", "INPUT_LAYOUT", "SABI_SORTED"),
    *("REFERENCE", "TORCH_REFERENCE", "ATTENTION_MATRIX"),
)
_WORD = re.compile(r"[\w.,-]{1,64}")

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])|[\ufeff\u200b]"
)
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d+)*(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d| UTC)?"
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(?:[A-Z][a-z]{2} ){1,2} ?\d\d?|[IWE]\d{4}"
_PREFIX = re.compile(
    rf"(?:\s*(?:(?:(?:{_DATE})[T _-])?{_CLOCK}|\[[^\]]{{0,80}}\]|\d{{10}}(?:\.\d+)?(?=[\s:])"
    r"|(?:INFO|DEBUG|WARNING)\b(?::[\w.]*:)?|>)(?::| -(?= ))?){0,16}"
)
_SETTING = re.compile(r"(?<!\S)([A-Z][A-Z0-9_]*)=('[^']*'|[^\s\[]\S*)")
_SIZES_OF_A_ROW = re.compile(r"\d(?:[ \t|]+\d[\d.,]*){4}")
_SPACED_FRAME = re.compile(r"\((?: *\d+ *,){3} *\d+ *\)")
_VALUE = re.compile(r"[-+(]?\.?\d[\d.,xe)+-]*|n/a|nan|inf|yes|no|-", re.IGNORECASE)
# Parts of a row that no other output has: a block shape before sizes, a verdict among numbers.
_TRACE_OF_A_ROW = re.compile(
    r"(?<![\w.])\d+x\d+(?: \d+){2}|[.,]\d+ (?:yes|no|true|false|n/a|infeasible)(?: \d| n/a|$)"
    r"|^(?:yes|no) [\dn]",
    re.IGNORECASE,
)
_SAYS_WRONG = re.compile(r"(?:^|\d )(?:no|false)(?![a-z])", re.IGNORECASE)


class _UnreadableError(Exception):
    """A row that is damaged. Impossible values are a ValueError instead."""


@dataclass(frozen=True)
class _Table:
    number: int
    columns: Sequence[str]
    banner: Mapping[str, str]


def looks_like_log(source: TextFile) -> bool:
    """Whether it has a table's header. Rows alone are read if the file is nothing else."""
    return "_latency_[" in source.raw.lower()


def read_log(source: TextFile, diagnostics: Diagnostics) -> Run:
    """Lines that are no part of a table are passed over; rows that cannot be read never are."""
    lines = source.text.split("\n")
    if len(lines) > MAX_ROWS and sum(map(bool, map(_SIZES_OF_A_ROW.search, lines))) > MAX_ROWS:
        message = f"more rows than the limit of {MAX_ROWS:,}; split it"
        raise ToolError(message, Location(source.name))
    table = _Table(0, _CURRENT, {})
    banner: dict[str, str] = {}
    machine: dict[str, dict[str, None]] = {}
    results: list[Result] = []
    damage = []
    above: Sequence[str] = ()
    banner_in_use, in_banner = False, False
    for number, raw in enumerate(lines, 1):
        place = Location(source.name, number)
        line = _ESCAPE.sub("", raw).replace("|", " ")
        line = line[prefix.end() if (prefix := _PREFIX.match(line)) else 0 :]
        settings = {name: value.strip("'") for name, value in _SETTING.findall(line)}
        if "DTYPE" in settings:
            banner, banner_in_use, in_banner = {} if banner_in_use else banner, False, True
        for name, value in settings.items():
            known = name in _CASE_SETTINGS or (in_banner and name in _BANNER_SETTINGS)
            if known and _WORD.fullmatch(value):
                banner = {**banner, name: value}
                machine.setdefault(name, {})[value] = None
        line = _SETTING.sub("", line)
        cells = _SPACED_FRAME.sub(lambda frame: frame[0].replace(" ", ""), line).split()
        if columns := _header(cells):
            table, above = _Table(table.number + 1, columns, banner), ()
            in_banner = False
            _check_header(columns, place, diagnostics)
        elif _is_row(cells, table.columns, above, is_last=number == len(lines)):
            if len(cells) != len(table.columns) and _is_current(cells):
                table = _Table(table.number + 1, _CURRENT, banner)
            table, banner_in_use, in_banner = replace(table, banner=banner), True, False
            if any(" " in frame for frame in _SPACED_FRAME.findall(line)):
                diagnostics.warning("the frame has spaces in it; read without them", place)
            try:
                if number == len(lines) and _is_cut(cells, table.columns, above):
                    raise _UnreadableError("the file ends in the middle of it")
                results += _row(cells, table, place)
                above = cells
            except _UnreadableError as problem:
                says_wrong = bool(_SAYS_WRONG.search(" ".join(cells)))
                damage.append(Damage(str(problem), place, says_wrong))
            except ValueError as problem:
                diagnostics.error(str(problem), place)
    facts = {name: ", ".join(seen) for name, seen in machine.items()}
    return Run(source.name, facts, results, damage)


def _header(cells: Sequence[str]) -> Sequence[str]:
    names = [cell.casefold().strip("*`") for cell in cells]
    if not any(name.startswith(("our_latency", "ref_latency")) for name in names):
        return ()
    if not (_OUR in names or "sparsity" in names) or len(names) < 3:
        return ()
    return ["frame" if name.startswith("frame") else name for name in names]


def _check_header(columns: Sequence[str], place: Location, diagnostics: Diagnostics) -> None:
    unknown = [name for name in columns if name not in _CURRENT]
    for name in (_OUR, *(_SIZES if "sparsity" in columns else ())):
        if name not in columns:
            hint = did_you_mean(name, unknown) if name == _OUR else ""
            diagnostics.error(f"the header has no column '{name}'{hint}", place)
    for name in _CURRENT:
        if columns.count(name) > 1:
            diagnostics.error(f"the header has the column '{name}' twice", place)


def _is_row(
    cells: Sequence[str], columns: Sequence[str], above: Sequence[str], is_last: bool
) -> bool:
    """Whole or not. A message may stand on its line, and other programs print numbers too."""
    values = sum(bool(_VALUE.fullmatch(cell)) for cell in cells)
    if 2 * values > len(cells):
        whole = values >= 3 and (len(cells) == len(columns) or _is_current(cells))
        if whole or (is_last and above):
            return True
    starts_alike = bool(above) and cells[:2] == above[:2]
    return starts_alike or (values >= 3 and bool(_TRACE_OF_A_ROW.search(" ".join(cells))))


def _is_current(cells: Sequence[str]) -> bool:
    return len(cells) == len(_CURRENT) and bool(re.fullmatch(r"\d+x\d+", cells[0]))


def _is_cut(cells: Sequence[str], columns: Sequence[str], above: Sequence[str]) -> bool:
    """Whether a row without a line end stops short of the decimals that its table prints."""

    def decimals(cell: str) -> int:
        return len(found[1]) if (found := re.search(r"[.,](\d*)$", cell)) else 0

    if len(cells) != len(columns):
        return len(cells) < len(columns)
    expected = decimals(above[-1]) if above and above[-1][0].isdigit() else 2
    return cells[-1][0].isdigit() and decimals(cells[-1]) < expected


def _row(cells: Sequence[str], table: _Table, place: Location) -> list[Result]:
    if len(cells) != len(table.columns):
        origin = "the header has" if table.columns is not _CURRENT else "without a header it needs"
        raise _UnreadableError(f"it has {len(cells)} cells, and {origin} {len(table.columns)}")
    row = dict(zip(table.columns, cells, strict=True))
    attention = "sparsity" in row
    if not all(name in row for name in (_OUR, *(_SIZES if attention else ()))):
        return []  # The header has been reported.
    case = _attention_case(row, table.banner) if attention else _other_case(row)
    verdict = row.get(_CHECK, "n/a").casefold()
    if verdict not in _STATUS and verdict not in _PASSED:
        raise _UnreadableError(f"Outputs_equal is '{row[_CHECK]}'; expected yes, no or N/A")
    own, reference = _latency(row[_OUR]), _latency(row.get(_REF, "n/a"))
    status = _STATUS.get(verdict, Status.PASSED if own else Status.UNSUPPORTED)
    reason = f"Outputs_equal is {row[_CHECK]}" if verdict in _STATUS else ""
    sides = (REFERENCE, reference, Status.PASSED), (OURS, own, status)
    unknown = {name: cell for name, cell in row.items() if name not in (*_CURRENT, *case)}
    return [
        Result(
            "attention" if attention else "other",
            implementation,
            case,
            (time,) if time and state is Status.PASSED else (),
            state,
            "" if state is Status.PASSED else reason or "it has no latency",
            backend=table.banner.get("BACKEND", ""),
            details=unknown,
            location=place,
            table=table.number,
        )
        for implementation, time, state in sides
        if time or implementation == OURS
    ]


def _attention_case(row: Mapping[str, str], banner: Mapping[str, str]) -> dict[str, Value]:
    case: dict[str, Value] = {name: _size(name, row[name]) for name in _SIZES}
    block = row.get("block_shape", _FIRST_BLOCK_SHAPE)
    if not (sides := re.fullmatch(r"\(?(\d+)[xX\xd7,](\d+)\)?", block)):
        raise ValueError(f"block_shape is '{block}'; expected a shape like 128x512")
    case["block_q"], case["block_kv"] = (_size("a block's side", side) for side in sides.groups())
    if dtype := row.get("dtype", banner.get("DTYPE", "")).removeprefix("torch."):
        case["dtype"] = _DTYPES.get(dtype, dtype)
    if threads := row.get("threads", banner.get("THREADS")):
        case["threads"] = _size("THREADS", threads)
    case["kv_heads"] = _size("KV_HEADS", banner.get("KV_HEADS", row["h"]))
    case["causal"] = row.get("causal", banner.get("CAUSAL", "")).casefold() in ("true", "yes", "1")
    if "frame" in row:
        case["frame"] = "-" if row["frame"].casefold() in _NO_VALUE else row["frame"]
    sparsity = _number(row["sparsity"])
    if sparsity is None or not 0 <= sparsity <= 1:
        raise ValueError(f"sparsity is '{row['sparsity']}'; expected a number from 0 to 1")
    return case | {"sparsity": sparsity}


def _other_case(row: Mapping[str, str]) -> dict[str, Value]:
    """Another operator's case is whatever stands before its first measurement."""
    case: dict[str, Value] = {}
    for name, cell in row.items():
        if name in (_CHECK, _REF, _OUR):
            break
        case[name] = int(cell) if re.fullmatch("[0-9]{1,15}", cell) else cell
    return case


def _size(name: str, cell: str) -> int:
    if not (size := whole_number(cell)):
        raise ValueError(f"{name} is '{cell}'; expected a whole number above 0")
    return size


def _number(cell: str) -> float | None:
    # A table prints two decimals, so these three digits may be either.
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"'{cell}' is ambiguous; write it with a decimal point")
    return to_number(cell.replace("\u2212", "-"))


def _latency(cell: str) -> float | None:
    if cell.casefold() in _NO_VALUE:
        return None
    if (value := _number(cell)) is None:
        raise _UnreadableError(f"the latency '{cell}' is not a number")
    if value != 0 and not is_time(value):
        raise ValueError(f"a latency is '{cell}'; expected microseconds above 0, or N/A")
    return value or None
