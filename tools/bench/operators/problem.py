"""One case's inputs, its reference's answer, and how far from that a result may lie."""

import functools
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ...common.diagnostics import ToolError
from ...common.operators.model import LAUNCH_ARGUMENTS, STACK, Function, Mark, Operand, Operator
from .cases import Trial
from .functions import find_function, summary
from .memory import Placing

Arrays = Mapping[str, NDArray[Any]]


def is_real(dtype: Any) -> bool:
    return "float" in np.dtype(dtype).name


def call(function: Any, operator: Operator, values: Mapping[str, Any], **more: Any) -> list[Any]:
    """Passes the arguments as the schema has them, and gives a list of the results."""
    added = LAUNCH_ARGUMENTS if operator.families else ()
    own = [item for item in operator.schema.arguments if item.name not in added]
    keywords = {item.name: values[item.name] for item in own if item.keyword_only} | more
    result = function(*(values[item.name] for item in own if not item.keyword_only), **keywords)
    return [] if result is None else list(result) if isinstance(result, tuple | list) else [result]


class Problem:
    """`inputs` has the tensors that are present, and `scalars` every other argument."""

    def __init__(self, operator: Operator, trial: Trial):
        self.operator, self.trial, self.random = operator, trial, np.random.default_rng(trial.seed)
        fields = trial.fields
        present = [item for item in operator.inputs if not item.is_optional or fields[item.name]]
        self.results = [item for item in operator.results if not item.when or fields[item.when]]
        self.written = [item.name for item in present if item.value.written]
        self.sizes = [fields[size] for size in operator.sizes]
        self.inputs = {item.name: self._drawn(item) for item in present}
        others = {name: value for name, value in fields.items() if not operator.input(name)}
        self.scalars = {item.name: None for item in operator.inputs} | others

    def shape(self, item: Operand) -> tuple[int, ...]:
        fields = self.trial.fields

        def number(word: str) -> int:
            name, _, index = word.removesuffix("]").partition("[")
            value = word if word.isdigit() else fields[name]
            return int(value[int(index)] if index else value)

        layout = item.shapes.layouts[fields[item.shapes.chooser] if item.shapes.chooser else ""]
        sizes = []
        if layout.stacked:
            # As several axes where it divides, since kernels and references must take any.
            splits = self.trial.placing is not Placing.PLAIN and fields[STACK] % 3 == 0
            sizes = [fields[STACK] // 3, 3] if splits else [fields[STACK]]
        for extent in layout.extents:
            size, other = number(extent.axis), number(extent.number or "0")
            shared = self.trial.placing is Placing.SHARED and not item.value.written
            changed = {
                Mark.PLUS: size + other,
                Mark.TIMES: size * other,
                Mark.PER: -(-size // max(other, 1)),
                Mark.OR_ONE: 1 if shared else size,
            }
            sizes.append(changed.get(extent.mark, size))
        return tuple(sizes)

    def _drawn(self, item: Operand) -> NDArray[Any]:
        shape, dtype, random = self.shape(item), np.dtype(self.trial.dtypes[item.name]), self.random
        if isinstance(item.values, Function):
            try:
                drawn = find_function(item.values)(random, shape, dict(self.trial.fields))
                return np.broadcast_to(drawn, shape).astype(dtype)
            except Exception as error:
                raise self._blame(item.values, error) from None
        if item.values:
            least, beyond = (bound.number(self.trial.fields) for bound in item.values)
            if least >= beyond and all(shape):
                raise NoSuchCase
            values = least + (beyond - least) * random.random(shape)
            return np.asarray(values if is_real(dtype) else np.floor(values)).astype(dtype)
        if is_real(dtype):
            return np.asarray(random.standard_normal(shape, np.float32)).astype(dtype)
        least, beyond = {"b": (0, 2), "u": (0, 100)}.get(dtype.kind, (-100, 100))
        return np.asarray(random.integers(least, beyond, shape)).astype(dtype)

    def _blame(self, function: Function, error: Exception) -> Exception:
        """What has no answer for an empty tensor, such as a maximum, is not asked."""
        if not self.trial.is_listed and 0 in self.sizes:
            return NoSuchCase()
        where = self.trial.describe(self.operator)
        return ToolError(f"{function.path} failed on {where}: {summary(error)}", function.location)

    def reference(self, inputs: Arrays, precision: Any = np.float64) -> dict[str, NDArray[Any]]:
        """Each result, and each tensor that is written."""
        function = self.operator.checks.reference
        assert function
        wide = {n: x.astype(precision if is_real(x.dtype) else x.dtype) for n, x in inputs.items()}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)  # Such as the mean of nothing.
                results = call(find_function(function), self.operator, self.scalars | wide)
            if len(results) < len(self.results):
                raise ValueError(f"it gave {len(results)} results, not {len(self.results)}")
            found = {r.name: np.asarray(x) for r, x in zip(self.results, results, strict=False)}
            for item in self.results:
                if (shape := found[item.name].shape) != self.shape(item):
                    raise ValueError(f"{item.name} is of {shape}, not {self.shape(item)}")
        except Exception as error:
            raise self._blame(function, error) from None
        return found | {name: wide[name] for name in self.written}

    @functools.cached_property
    def exact(self) -> dict[str, NDArray[Any]]:
        return self.reference(self.inputs)

    @functools.cached_property
    def _allowed(self) -> dict[str, NDArray[Any]]:
        lower = self.reference(self.inputs, np.float32)
        longest = max(self.sizes, default=1)
        stated, dtypes = self.operator.checks.tolerance, self.trial.dtypes
        return {
            name: _tolerance(exact, lower[name], np.dtype(dtypes[name]), longest, stated)
            for name, exact in self.exact.items()
            if is_real(dtypes[name]) or stated
        }

    def prepare(self) -> None:
        """Runs the reference now, so that no child process has to."""
        _ = self._allowed

    def fault(self, results: Sequence[NDArray[Any]], after: Arrays, is_peer: bool) -> str:
        """What is wrong with a call's results, or with its written tensors `after` it."""
        if len(results) < len(self.results):
            return f"it gave {len(results)} results, not {len(self.results)}"
        found = {item.name: x for item, x in zip(self.results, results, strict=False)}
        for name, values in (found | {name: after[name] for name in self.written}).items():
            exact, dtype = self.exact[name], np.dtype(self.trial.dtypes[name])
            if values.shape != exact.shape or (values.dtype != dtype and not is_peer):
                return f"{name} is {values.dtype} of {values.shape}, not {dtype} of {exact.shape}"
            with np.errstate(all="ignore"):
                ours, rounded = values.astype(np.float64), exact.astype(dtype).astype(np.float64)
                right = ours == rounded if is_real(dtype) else values == exact
                if name in self._allowed:
                    # A peer may round between its steps, as PyTorch's operators do.
                    allowed = self._allowed[name]
                    allowed = 2 * allowed.max(initial=0) if is_peer else allowed
                    right |= abs(ours - exact) <= allowed
                    right |= np.isnan(ours) & np.isnan(rounded)
            if not right.all():
                at = np.unravel_index(np.argmin(right), right.shape)
                place = f"{name}[{', '.join(map(str, at))}]"
                is_poison = not values[at].tobytes().strip(b"\xff")
                unwritten = ", as if it was not written" * is_poison
                count = f"{right.size - right.sum():,} of {right.size:,} are wrong"
                return f"{place} is {ours[at]:.6g}{unwritten}, not {float(exact[at]):.6g}; {count}"
        return ""


class NoSuchCase(Exception):
    """The operator has no valid call of these sizes."""


def _tolerance(
    exact: NDArray[Any], lower: NDArray[Any], dtype: Any, longest: int, stated: float | None
) -> NDArray[Any]:
    """Three roundings to the dtype, and the error of fp32 sums in any order."""
    finite = np.isfinite(exact) & np.isfinite(lower)
    size = np.where(finite, abs(exact), 0).astype(np.float64)
    typical = math.sqrt(np.square(size).mean()) if size.size else 0
    if stated is not None:
        return stated * (size + typical)
    limits = ml_dtypes.finfo(dtype)
    rounding = float(limits.eps) / 2
    working = min(rounding, 2.0**-24)
    moved = float(abs(lower[finite] - exact[finite]).max(initial=0)) * working / 2.0**-24
    sums = 8 * moved + (16 + 2 * math.sqrt(longest)) * working * (size + typical)
    return rounding * (3 * size + typical / 4) + sums + float(limits.smallest_subnormal)
