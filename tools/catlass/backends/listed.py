"""The C++ that is the same on every back end for an operator list's kernels."""

import os
from typing import Any, cast

from ...common import cpp
from ...common.arithmetic import Expression
from ...common.operators import calls
from ...common.operators.families import numbers_of
from ...common.operators.model import DTYPES, Operator
from ...common.results import listed_operation
from ..families.instance import Instance
from ..model import Plan

_NAMES = {dtype.short: name for name, dtype in DTYPES.items()}
# A kernel that only passes over its tensors takes about as long as this many operations for each
# element.
_WORK_FOR_AN_ELEMENT = 16


def split(plan: Plan) -> tuple[list[Instance], list["Listed"]]:
    """The kernels of families that are declared by themselves, and those of operator lists."""
    kernels = cast(tuple[Instance, ...], plan.kernels)
    namespace = plan.library.namespace if plan.library else ""
    listed = [Listed(namespace, kernel) for kernel in kernels if kernel.declaration.listed]
    return [kernel for kernel in kernels if not kernel.declaration.listed], listed


def template_values(plan: Plan, kernels: list["Listed"]) -> dict[str, Any]:
    operators = plan.library.operators if plan.library else ()
    return {
        "namespace": plan.library.namespace if plan.library else "",
        "operators": [Traits(operator) for operator in operators if operator.families],
        "listed": kernels,
        "sources": list(dict.fromkeys(kernel.source for kernel in kernels)),
    }


def _about_a_call(operator: Operator, formula: Expression, constants: dict[str, str]) -> str:
    return str(calls.in_cpp(formula, {n: f"args.{n}" for n in numbers_of(operator)} | constants))


class Traits:
    """The parts of an operation's type."""

    def __init__(self, operator: Operator):
        self.operator, self.name = operator, listed_operation(operator.name)
        self.struct = calls.struct_text(operator)
        self.options = [item.name for item in operator.inputs if item.is_optional]
        self.written = " + ".join(map(calls.elements, (*operator.written, *operator.results)))

    @property
    def case(self) -> list[str]:
        """The statements that fill `fields`."""
        operator, statements = self.operator, []
        for name, kind in calls.case_fields(operator).items():
            if kind == "dtype":
                number = f"args._dtypes[{list(operator.open_dtypes).index(name)}]"
                word = calls.word_at([dtype.short for dtype in DTYPES.values()], number)
                statements.append(f'if ({number} >= 0) fields.Text("{name}", {word})')
            elif kind == "word":
                word = calls.word_at(list(operator.choices[name]), f"int(args.{name})")
                statements.append(f'fields.Text("{name}", {word})')
            elif kind == "flag":
                statements.append(f'fields.Flag("{name}", bool(args.{name}))')
            else:
                statements.append(f'fields.Number("{name}", args.{name})')
        return statements

    @property
    def work(self) -> str:
        operator = self.operator
        elements = " + ".join(map(calls.elements, (*operator.inputs, *operator.results)))
        stated = operator.checks.operations
        passes = f"{_WORK_FOR_AN_ELEMENT} * ({elements})"
        if not stated or calls.in_cpp(stated, dict.fromkeys(stated.names, "0")) is None:
            return passes
        return f"std::max<double>({passes}, {_about_a_call(operator, stated, {})})"


class Listed:
    """One kernel."""

    def __init__(self, namespace: str, kernel: Instance):
        assert kernel.declaration.listed
        self.operator, self.family = kernel.declaration.listed
        self.name, self.options, self._kernel = kernel.name, self.family.options, kernel
        self.operation = f"::{namespace}::{self.operator.name}_operation"
        self._struct = f"::{namespace}::{self.operator.name}_args"
        self._open = {x.name: _NAMES[kernel[key]] for key, x in self.operator.open_dtypes.items()}
        chosen = self._open.items()
        self.dtypes = next(each for each in self.operator.dtype_choices() if chosen <= each.items())
        folder = os.path.dirname(self.family.location.file)
        self.source = os.path.normpath(os.path.join(folder, self.family.source))

    def __getitem__(self, name: str) -> Any:
        return self._kernel[name]

    def call(self, language: str) -> str:
        """The struct, with the element types `on_cpu` or `on_cuda`."""
        types = (getattr(DTYPES[name], language) for name in self.dtypes.values())
        return f"{self._struct}<{', '.join(types)}>"

    def function(self, language: str) -> str:
        arguments = [self.call(language), *(str(self[axis]) for axis in self.family.axes)]
        return f"{self.family.kernel}<{', '.join(arguments)}>"

    @property
    def refusals(self) -> list[tuple[str, str]]:
        """Each condition that must hold, and the reason to give otherwise."""
        found = []
        for index, (tensor, dtype) in enumerate(self._open.items()):
            given, reason = f"args._dtypes[{index}]", f"it takes {tensor} in {dtype}"
            holds = f"{given} < 0 || {given} == {list(DTYPES).index(dtype)}"
            found.append((holds, cpp.string_literal(reason)))
        if takes := self.family.formulas.get("takes"):
            found.append((self._computed(takes), cpp.string_literal(f"it needs {takes.text}")))
        return found

    @property
    def demands(self) -> list[str]:
        usual = {"workspace": "0", "grid": "1", "block": "32", "shared": "0"}
        stated = {key: f"int64_t({self._computed(f)})" for key, f in self.family.formulas.items()}
        return [stated.get(key, value) for key, value in usual.items()]

    def _computed(self, formula: Expression) -> str:
        names = formula.names - set(numbers_of(self.operator))
        constants = {name: f"int64_t{{{self[name]}}}" for name in names}
        return _about_a_call(self.operator, formula, constants)
