"""CATLASS's own generator, as a checkout has it: its search spaces, and its families."""

import ast
import contextlib
import re
import stat
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ....common.diagnostics import Diagnostics, Location, ToolError
from ....common.text import read_text
from .script_reader import Made, ScriptReader, Tile, unfollowed
from .stock_helpers import edited_helpers
from .vocabulary import BYTES, OLD_FAMILY_NAMES, RECIPES

MAX_SCRIPT_BYTES = 1 << 20

_SCRIPTS = ("search_space_config.py", "search_space.py")
_REGISTERS = ("register", "register_high_priority")
_LIBRARY = Path("tools/library")
_WRAPPERS = _LIBRARY / "src/gemm_operation.h"
_SWIZZLE = re.compile(
    r"[\w:\s]*GemmIdentityBlockSwizzle\s*<\s*([0-9]{1,9})\s*(?:,\s*([0-9])\s*)?>\s*"
)

# The families whose stock spaces are pruned for four buffers in L0A.
_FOUR_IN_L0A = ("02_grouped_matmul_slice_m", "08_grouped_matmul", "12_quant_matmul")

_Entry = dict[str, Any]


def is_checkout(folder: Path) -> bool:
    return (folder / _WRAPPERS).is_file()


def find_scripts(folder: Path) -> Path | None:
    """`folder` is a checkout, its library, or the scripts' own folder."""
    candidates = (folder / _LIBRARY / "scripts", folder / "scripts", folder)
    # Other projects have scripts of these names too.
    scripts = (each / name for each in candidates for name in _SCRIPTS)
    found = (s for s in scripts if s.is_file() and b"OperationRegistry" in s.read_bytes())
    return next((script.parent for script in found), None)


def families_of(checkout: Path) -> frozenset[str]:
    """Those whose wrapper class the library has, and that its scripts still register."""
    headers = b"".join(path.read_bytes() for path in (checkout / _WRAPPERS).parent.glob("*.h"))
    families = {name for name, recipe in RECIPES.items() if recipe.wrapper.encode() in headers}
    # A script that cannot be read is reported where its spaces are needed.
    with contextlib.suppress(ToolError):
        config, spaces = (
            {name for _, _, function in _registered(module) for name in _families_in(function)}
            for _, module in (_parse(str(checkout / _LIBRARY / "scripts" / s)) for s in _SCRIPTS)
        )
        families &= (config | spaces) if spaces else families
    return frozenset(families)


def wrote(path: Path) -> bool:
    """CATLASS's generator leaves its files read-only, and each includes this header."""
    read_only = not path.stat().st_mode & stat.S_IWUSR
    return read_only or b'#include "catlass/library/operation.h"' in path.read_bytes()


def read_scripts(
    paths: Sequence[str], needed: Collection[str], diagnostics: Diagnostics
) -> list[tuple[_Entry, Location]]:
    """Entries of a search-space file. A fault is reported if it may touch a `needed` family.

    As there, a name's last registration counts, and one of high priority comes first.
    """
    tiers: dict[bool, dict[str, tuple[ScriptReader, ast.FunctionDef]]] = {True: {}, False: {}}
    for path in _files(paths):
        name, module = _parse(path)
        for helper, line in edited_helpers(module):
            diagnostics.error(
                f"{helper} is not as in any CATLASS release that we know, and an edit to it would "
                "have no effect; undo it, and narrow a space's ranges or use --kernels instead",
                Location(name, line, 1),
            )
        constants = {
            statement.targets[0].id: statement.value
            for statement in module.body
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
        }
        diagnostics.extend(unfollowed(module, ScriptReader(name, constants)))
        readers: dict[ast.FunctionDef, ScriptReader] = {}
        for is_high, key, function in _registered(module):
            reader = readers.setdefault(function, ScriptReader(name, constants))
            if function not in module.body:
                raise ToolError("register this at the top level", reader.place(function))
            tiers[is_high][key] = reader, function
    normal = [pair for key, pair in tiers[False].items() if key not in tiers[True]]
    found = []
    for reader, function in dict.fromkeys([*tiers[True].values(), *normal]):
        place = reader.place(function)
        try:
            found += [(entry, place) for entry in _entries(reader, function)]
        except ToolError as error:
            if not _families_in(function).isdisjoint(needed):
                diagnostics.extend(error.diagnostics)
    return found


def _entries(reader: ScriptReader, function: ast.FunctionDef) -> list[_Entry]:
    place = reader.place(function)
    try:
        reader.follow(function.body)
        if not reader.registered:
            raise ToolError("this function adds no kernel to the manifest", place)
        return _with_swizzles_joined([_entry(made, place) for made in reader.registered])
    except RecursionError:
        raise ToolError("a value here is defined by itself, or nested too deeply", place) from None


def _families_in(function: ast.FunctionDef) -> set[str]:
    """Those that it names, or all of them if it names none."""
    texts = {str(node.value) for node in ast.walk(function) if isinstance(node, ast.Constant)}
    return {OLD_FAMILY_NAMES.get(text, text) for text in texts} & RECIPES.keys() or set(RECIPES)


def _files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if not Path(path).is_dir():
            yield path
        elif folder := find_scripts(Path(path)):
            yield from (str(folder / name) for name in _SCRIPTS if (folder / name).is_file())
        else:
            names = " or ".join(_SCRIPTS)
            raise ToolError(f"this folder has no {names} of CATLASS's", Location(path))


def _parse(path: str) -> tuple[str, ast.Module]:
    source = read_text(path, MAX_SCRIPT_BYTES)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return source.name, ast.parse(source.text)
    except SyntaxError as error:
        place = Location(source.name, error.lineno or 0, error.offset or 0)
        raise ToolError(f"invalid Python: {error.msg}", place) from None
    except (RecursionError, MemoryError):
        raise ToolError("invalid Python: nested too deeply", Location(source.name)) from None


def _registered(module: ast.Module) -> Iterator[tuple[bool, str, ast.FunctionDef]]:
    """Whether each registration has high priority, its name, and its function."""
    for function in (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            match decorator:
                case ast.Call(func=ast.Attribute(attr=how)) if how in _REGISTERS:
                    names = [*decorator.args, *(keyword.value for keyword in decorator.keywords)]
                    yield how != "register", ast.dump(names[0]) if names else "", function


def _entry(made: Made, place: Location) -> _Entry:
    def given(holder: Any, key: str) -> Any:
        if not isinstance(holder, Made) or key not in holder.arguments:
            raise ToolError(f"a kernel of this function has no '{key}'", place)
        return holder.arguments[key]

    family = _plain(given(made, "kernel_type"), place)
    entry: _Entry = {"family": OLD_FAMILY_NAMES.get(str(family), family)}
    if made.kind == "SearchSpaceConfiguration":
        entry["dtypes"] = [given(made, f"data_type_{x}") for x in "abc"]
        entry["layouts"] = [given(made, f"layout_{x}") for x in "abc"]
        entry["l1"] = {side: given(made, f"l1_tile_{side}_range") for side in "mnk"}
    else:
        operands = [given(made, f"{x}_type") for x in "abc"]
        entry["dtypes"] = [given(operand, "element_type") for operand in operands]
        entry["layouts"] = [given(operand, "layout") for operand in operands]
        l1, l0 = (_tile(given(made, f"{level}_tile_shape"), place) for level in ("l1", "l0"))
        entry["l1"] = l1.ranges
        entry["l0"] = {s: v for s, v in l0.ranges.items() if s == "k" or v != l1.ranges[s]}
        _check_pruning(l1, entry, place)
        if l1.step != 16:
            entry["step"] = l1.step
    if not (swizzle := _SWIZZLE.fullmatch(str(_plain(given(made, "block_swizzle"), place)))):
        raise ToolError("expected a swizzle such as GemmIdentityBlockSwizzle<3, 0>", place)
    entry["swizzles"] = [[int(swizzle[1]), int(swizzle[2] or 0)]]
    return {key: _plain(value, place) for key, value in entry.items()}


def _check_pruning(tile: Tile, entry: _Entry, place: Location) -> None:
    """Our rules keep every valid tile, so a script must not prune for more than its kernels use."""
    if tile.four_in_l0a and entry["family"] not in _FOUR_IN_L0A:
        raise ToolError("here, stages only prune; narrow the ranges instead", place)
    for size, dtype in zip(tile.element_sizes, entry["dtypes"][:2], strict=False):
        # Two bytes is the default, which CATLASS's short form also applies to int8.
        if not isinstance(size, int) or size > max(2, BYTES.get(str(dtype), size)):
            problem = f"element_sizes prunes for a larger type than {dtype}"
            raise ToolError(f"{problem}; give its own size, and narrow the ranges instead", place)


def _tile(value: Any, place: Location) -> Tile:
    if isinstance(value, list) and len(value) == 3:
        return Tile(dict(zip("mnk", value, strict=True)), 16)
    if not isinstance(value, Tile):
        raise ToolError("a tile of this function is not (M, N, K)", place)
    return value


def _plain(value: Any, place: Location, depth: int = 0) -> Any:
    """A fresh copy, of small lists and simple values only."""
    if isinstance(value, dict):
        return {key: _plain(item, place, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and len(value) <= 3 and depth < 2:
        return [_plain(item, place, depth + 1) for item in value]
    if not isinstance(value, int | str):
        raise ToolError("a value of this function is no number, word or range", place)
    return value


def _with_swizzles_joined(entries: list[_Entry]) -> list[_Entry]:
    """Joins neighbours that differ only there, since the swizzle changes fastest in both orders."""
    joined: list[_Entry] = []
    for entry in entries:
        if joined and joined[-1] | {"swizzles": None} == entry | {"swizzles": None}:
            joined[-1]["swizzles"] += entry["swizzles"]
        else:
            joined.append(entry)
    return joined
