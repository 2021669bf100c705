"""Follows a function of CATLASS's search-space scripts, without running any of it.

It knows literals, names, arithmetic, `for`, and the few calls of which those scripts are made.
Anything else is an error, since a guess would lose a team's kernels.
"""

import ast
import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....common.diagnostics import Diagnostic, Location, ToolError

MAX_STEPS = 1_000_000

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_ENUMS = ("DataType", "LayoutType", "ArchTag")
_ONLY_PRINTS = ("LOGGER", "logging", "print")
_RANGES = [f"{level}_tile_{side}_range" for level in ("l1", "l0") for side in "mnk"]
_OPERAND_KEYS = [f"{what}_{x}" for what in ("data_type", "layout") for x in "abc"]
_PARAMETERS = {
    "SearchSpaceConfiguration": ["kernel_type", *_OPERAND_KEYS, *_RANGES[:3], "block_swizzle"],
    "register_custom_kernel": ["config"],
    "TileShapeRange": _RANGES,
    "generate_tile_shapes": ["constraint_func"],
    "GemmTypeDescription": ["element_type", "layout"],
    "GemmOperation": ["kernel_type", "l1_tile_shape", "l0_tile_shape"],
}
_STOCK_PRUNING = [
    f"tile_shape_constraint_for_{kind}"
    for kind in ("pingpong", "preload_async", "gelu", "tla_pingpong")
]
_FOUR_IN_L0A = [1, 2, 4, 2, 1]
_STOCK_STAGES = (2, _FOUR_IN_L0A, [2, 2, 1, 2, 2])


class Tile(NamedTuple):
    """Stands for all the L1 or L0 tiles of one call of `generate_tile_shapes`."""

    ranges: dict[str, Any]
    step: Any
    element_sizes: tuple[Any, ...] = ()
    four_in_l0a: bool = False


@dataclass(frozen=True)
class Made:
    """An object of one of CATLASS's classes."""

    kind: str
    arguments: dict[str, Any]


@dataclass(eq=False)
class ScriptReader:
    """`registered` gets each configuration or operation that reaches the manifest."""

    file: str
    constants: dict[str, ast.expr]
    registered: list[Made] = field(default_factory=list)
    _names: dict[str, Any] = field(default_factory=dict)
    _steps: int = 0

    def place(self, node: ast.stmt | ast.expr) -> Location:
        return Location(self.file, node.lineno, node.col_offset + 1)

    def follow(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._count(1, statement)
            match statement:
                case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if statement.value:
                    self._bind(target, self.value(statement.value))
                case ast.For(orelse=[]):
                    for item in self._list(statement.iter):
                        self._bind(statement.target, item)
                        self.follow(statement.body)
                case ast.Expr():
                    self.value(statement.value)
                case ast.Pass():
                    pass
                case _:
                    raise self.unknown(statement)

    def value(self, node: ast.expr) -> Any:
        self._count(1, node)
        match node:
            case ast.Constant(value=int() | str() | None):
                return node.value
            case ast.Tuple() | ast.List():
                return [self.value(item) for item in node.elts]
            case ast.Name() if node.id in self._names:
                return self._names[node.id]
            case ast.Name() if node.id in self.constants:
                return self.value(self.constants[node.id])
            case ast.Attribute() if _last_name(node.value) in _ENUMS:
                return node.attr
            case ast.Subscript():
                items, index = self._list(node.value), self.value(node.slice)
                if type(index) is int and 0 <= index < len(items):
                    return items[index]
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                pair = self.value(node.left), self.value(node.right)
                if all(type(number) is int and 0 < number < 1 << 31 for number in pair):
                    return _ARITHMETIC[type(node.op)](*pair)
            case ast.Call():
                return self._call(node)
        raise self.unknown(node)

    def _call(self, node: ast.Call) -> Any:
        name, whole = _last_name(node.func), ast.unparse(node.func)
        if whole.partition(".")[0] in _ONLY_PRINTS:
            return None
        if name in ("list", "tuple") and len(node.args) == 1:
            return self._list(node.args[0])
        if name == "product" and not node.keywords:
            rows = itertools.product(*map(self._list, node.args))
            found = list(map(list, itertools.islice(rows, MAX_STEPS // 10)))
            self._count(10 * len(found), node)
            return found
        if name == "generate_tile_shapes":
            return self._tiles(node)
        if name == "register_custom_kernel":
            return self._register(self._arguments(node).get("config"), node)
        if whole == "manifest.append" and len(node.args) == 1:
            return self._register(node.args[0], node)
        if name not in _PARAMETERS:
            raise self.unknown(node)
        return Made(name, {key: self.value(item) for key, item in self._arguments(node).items()})

    def _arguments(self, call: ast.Call) -> dict[str, ast.expr]:
        name = _last_name(call.func)
        names = _PARAMETERS[name]
        extra = len(call.args) - len(names) - (name == "register_custom_kernel")
        if extra > 0 or not all(keyword.arg for keyword in call.keywords):
            raise ToolError(f"pass the arguments of {name} by name", self.place(call))
        named = {str(keyword.arg): keyword.value for keyword in call.keywords}
        # The family decides the architecture.
        return dict(zip(names, call.args, strict=False)) | {
            key: value for key, value in named.items() if key != "arch"
        }

    def _register(self, node: ast.expr | None, call: ast.Call) -> None:
        if not node or not isinstance(made := self.value(node), Made):
            raise self.unknown(call)
        self.registered.append(made)

    def _tiles(self, call: ast.Call) -> list[list[Tile]]:
        given = self._arguments(call)
        pruning = given.get("constraint_func")
        keeps_all = isinstance(pruning, ast.Constant) and pruning.value is None
        if pruning and not keeps_all and _last_name(pruning) not in _STOCK_PRUNING:
            message = "this pruning function cannot be converted; narrow the ranges instead"
            raise ToolError(message, self.place(pruning))
        if (stages := self.value(given["stages"]) if "stages" in given else 2) not in _STOCK_STAGES:
            message = "here, stages only prune; to change the kernels, use a space's key 'stages'"
            raise ToolError(message, self.place(given["stages"]))
        sizes = self._list(given["element_sizes"]) if "element_sizes" in given else []
        ranges = self.value(given["tile_shape_range"]) if "tile_shape_range" in given else None
        if not isinstance(ranges, Made) or list(map(ranges.arguments.get, _RANGES)).count(None):
            raise ToolError("give tile_shape_range, with its six ranges", self.place(call))
        step = self.value(given["step"]) if "step" in given else 16
        sides = [ranges.arguments[key] for key in _RANGES]
        pruned_for = tuple(sizes), stages == _FOUR_IN_L0A
        levels = (dict(zip("mnk", sides[at:], strict=False)) for at in (0, 3))
        return [[Tile(level, step, *pruned_for) for level in levels]]

    def _list(self, node: ast.expr) -> list[Any]:
        if not isinstance(items := self.value(node), list):
            raise self.unknown(node)
        return items

    def _bind(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name():
                self._names[target.id] = value
            case ast.Tuple() if isinstance(value, list) and len(value) == len(target.elts):
                for name, item in zip(target.elts, value, strict=True):
                    self._bind(name, item)
            case _:
                raise self.unknown(target)

    def _count(self, steps: int, node: ast.stmt | ast.expr) -> None:
        self._steps += steps
        if self._steps >= MAX_STEPS:
            raise ToolError(f"more than the limit of {MAX_STEPS:,} steps", self.place(node))

    def unknown(self, node: ast.stmt | ast.expr) -> ToolError:
        text = ast.unparse(node).partition("\n")[0][:60]
        message = f"cannot tell what `{text}` gives without running it; write out its values"
        return ToolError(message, self.place(node))


def unfollowed(module: ast.Module, reader: ScriptReader) -> Iterator[Diagnostic]:
    """Statements outside the functions that could register a space, or change a value of one."""
    watched = {*reader.constants, *_STOCK_PRUNING, "OperationRegistry", "search_space"}
    for statement in module.body:
        match statement:
            case ast.FunctionDef() | ast.ClassDef() | ast.Assign(targets=[ast.Name()]):
                continue
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        if (names & watched) - set(_ONLY_PRINTS):
            yield from reader.unknown(statement).diagnostics


def _last_name(node: ast.expr) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))
