"""Compares the kernels that generated code calls with those that the sources define."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from ....common.diagnostics import Diagnostics, nearest
from ....common.grouping import grouped
from ....common.schema.model import Base
from ..plan.aten import Signature
from ..plan.launcher import Launcher
from ..plan.operators import Namespace, Operator
from ..plan.project import Plan
from .definitions import Definition, Definitions

_SYNONYMS = {
    "IntArrayRef": "ArrayRef < int64_t >",
    "TensorList": "ArrayRef < Tensor >",
    "SymIntArrayRef": "ArrayRef < SymInt >",
    "DimnameList": "ArrayRef < Dimname >",
    "OptionalIntArrayRef": "OptionalArrayRef < int64_t >",
    "OptionalSymIntArrayRef": "OptionalArrayRef < SymInt >",
    "ITensorListRef": "IListRef < Tensor >",
    "long": "int64_t",
}
# A type with any other word may be an alias or a macro, and is not judged.
_KNOWN_WORDS = {
    *(str(base) for base in Base),
    *re.findall(r"\w+", " ".join(_SYNONYMS.values())),
    *("const", "void", "double", "optional", "List", "array", "vector", "tuple"),
    *("string", "string_view", "size_t", "int32_t", "uint64_t", "uint32_t", "unsigned"),
}


def check_kernels(plan: Plan, definitions: Definitions, diagnostics: Diagnostics) -> None:
    """Reports each kernel that is called, and that no adapter or source defines as declared."""
    wanted = _hand_written(plan)
    unclaimed = grouped((key for key in definitions if key not in wanted), lambda key: key[0])
    for (namespace, name), operators in wanted.items():
        defined = definitions.get((namespace, name), {})
        for operator, near in _unmatched(operators, defined):
            kernel = f"{namespace}::{name} is declared for '{operator.name}'"
            if near:
                fault = f"with {_difference(operator.signature, near)}"
            elif defined:
                fault = "but never defined; only other overloads are, so check its parameters"
            else:
                others = (other for _, other in unclaimed.get(namespace, ()))
                fault = f"but never defined{_advice(name, others)}"
            diagnostics.error(f"{kernel} {fault}", operator.location)


def _hand_written(plan: Plan) -> dict[tuple[str, str], list[Operator]]:
    generated = {(item.signature.name, item.signature.types) for item in plan.adapters}
    calls = [(operator, *kernel) for operator in plan.operators for kernel in operator.kernels()]
    calls += [
        (operator, Namespace.ACL_OP, operator.signature.name)
        for operator, adapter in plan.adapters.items()
        if isinstance(adapter, Launcher)
        and (adapter.recipe.integral_identity or adapter.compatibility)
    ]
    overloads: dict[tuple[str, str], dict[tuple[str, ...], Operator]] = {}
    for operator, namespace, name in calls:
        types = operator.signature.types
        if namespace is not Namespace.OP_API or (name, types) not in generated:
            overloads.setdefault((namespace, name), {}).setdefault(types, operator)
    return {key: list(group.values()) for key, group in overloads.items()}


def _unmatched(
    operators: list[Operator], defined: Iterable[Definition]
) -> Iterator[tuple[Operator, Definition | None]]:
    """Each operator that no definition serves, with the one that was most likely meant for it."""
    spare = list(defined)
    # Exact matches first, so that a definition with an alias cannot take another's place.
    for lenient in (False, True):
        left = []
        for operator in operators:
            same = [d for d in spare if not _mismatches(operator.signature, d, lenient)]
            if not same:
                left.append(operator)
            spare = [d for d in spare if d not in (same[:1] if lenient else same)]
        operators = left
    for operator in operators:
        signature = operator.signature
        near = [d for d in spare if len(d.parameters) == len(signature.parameters)]
        yield operator, min(near, key=lambda d: len(_mismatches(signature, d, True)), default=None)


def _mismatches(signature: Signature, definition: Definition, lenient: bool) -> list[int]:
    """The positions that differ. The return type follows the parameters."""
    ours = (*signature.types, signature.returns)
    theirs = (*definition.parameters, definition.returns)
    if len(ours) != len(theirs):
        return [0]
    return [
        index
        for index, (own, other) in enumerate(zip(ours, theirs, strict=True))
        if _plain(own) != _plain(other) and (not lenient or _is_known(other))
    ]


def _difference(signature: Signature, definition: Definition) -> str:
    index = _mismatches(signature, definition, True)[0]
    if index < len(signature.parameters):
        parameter = signature.parameters[index]
        own, other = f"'{parameter.type} {parameter.name}'", definition.parameters[index]
    else:
        own, other = f"the return type '{signature.returns}'", definition.returns
    other = re.sub(r" ?(::|<) ?| ([>,])", r"\1\2", other)
    return f"{own}, but {definition.location} has '{other}'; make them agree"


def _advice(name: str, unclaimed: Iterable[str]) -> str:
    if close := nearest(name, unclaimed, cutoff=0.85):
        return f"; is '{close[0]}' meant to be it?"
    return "; define it, or remove the key that asks for it"


@cache
def _plain(type_: str) -> tuple[str, ...]:
    """A type in one spelling: no namespaces, synonyms, or const that a caller cannot see."""
    bare = re.sub(r"\b(?!const\b)\w+\s*::|::", " ", type_)
    words = re.findall(r"\w+|\S", re.sub(r"\w+", lambda w: _SYNONYMS.get(w[0], w[0]), bare))
    is_reference = words[-1:] == ["&"]
    core = words[:-1] if is_reference else words
    is_const = "const" in (*core[:1], *core[-1:])
    core = [word for at, word in enumerate(core) if word != "const" or 0 < at < len(core) - 1]
    return (*core, *["const"] * (is_const and is_reference), *["&"] * is_reference)


def _is_known(type_: str) -> bool:
    return all(word in _KNOWN_WORDS for word in _plain(type_) if word.isidentifier())
