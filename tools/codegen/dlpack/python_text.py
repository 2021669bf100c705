"""How an operator is spelt in Python."""

import textwrap
from dataclasses import replace
from typing import Any

from ...common.operators.model import Operand, Operator
from ...common.schema import model
from ...common.schema.model import Base, Default, Items, ListOf, Number, OptionalOf, Type


def _annotation(type_: Type) -> str:
    if isinstance(type_, OptionalOf):
        return f"{_annotation(type_.element)} | None"
    if isinstance(type_, ListOf):
        return ("int | " if type_.size else "") + f"_abc.Sequence[{_annotation(type_.element)}]"
    return "_Tensor" if type_ is Base.TENSOR else str(type_)


def parameters(operator: Operator, switch: bool | None = None) -> list[str]:
    """With `switch`, the parameters of the overload in which the switch has that value."""
    found = []
    for item in operator.schema.arguments:
        if item.keyword_only and "*" not in found:
            found.append("*")
        annotation = _annotation(item.type)
        default = repr(model.default_of(item)) if item.default else None
        if switch is not None and item.name == operator.switch:
            annotation = f"_typing.Literal[{switch}]"
            default = default if default == str(switch) else None
        found.append(f"{item.name}: {annotation}" + (f" = {default}" if default else ""))
    return found


def returns(operator: Operator, switch: bool | None = None) -> str:
    if switch is None and operator.switch:
        return f"{returns(operator, False)} | {returns(operator, True)}"
    tensors = ["_Tensor" for result in operator.results if switch or not result.when]
    return f"tuple[{', '.join(tensors)}]" if len(tensors) > 1 else "".join(tensors) or "None"


def usual_results(operator: Operator) -> str:
    """The subscript that picks the results that are always returned."""
    count = sum(not result.when for result in operator.results)
    return f":{count}" if count > 1 else "0"


def torch_arguments(operator: Operator) -> str:
    arguments = operator.schema.arguments
    return ", ".join(f"{a.name}={a.name}" if a.keyword_only else a.name for a in arguments)


def torch_schema(operator: Operator) -> str:
    """PyTorch's parser knows fewer spellings of a number than ours."""

    def plain(default: Default | None, type_: Type) -> Any:
        if isinstance(default, Items):
            return Items(tuple(plain(item, Base.INT) for item in default.items))
        kind = Base.FLOAT if model.required(type_) is Base.FLOAT else Base.INT
        if isinstance(default, Number):
            return Number(repr(model.python_value(default, kind)))
        return default

    arguments = (replace(a, default=plain(a.default, a.type)) for a in operator.schema.arguments)
    return str(replace(operator.schema, arguments=tuple(arguments)))


def bridge_fields(operator: Operator) -> dict[str, object]:
    """The plain values of the bridge's record of an operator."""
    first, *others = operator.inputs
    like_first = [first, *(item for item in others if item.dtypes.like == first.name)]
    return {
        "schema": torch_schema(operator),
        "inputs": tuple(item.name for item in operator.inputs),
        "like_first": {item.name: item.packed and len(item.packed.words) for item in like_first},
        "results": tuple(item.name for item in operator.results),
        "written": tuple(item.name for item in operator.written),
        "switch": operator.switch,
        "optional_results": tuple(item.name for item in operator.results if item.when),
        "autocast": operator.autocast and operator.autocast.value,
    }


def _describe(operand: Operand) -> str:
    shapes, dtypes = operand.shapes, operand.dtypes
    shape = ", or ".join(
        f"{layout} with {shapes.chooser}={word!r}" if index else str(layout)
        for index, (word, layout) in enumerate(shapes.layouts.items())
    ) + (" or packed" if operand.packed else "")
    dtype = " or ".join([*([f"the dtype of {dtypes.like}"] if dtypes.like else []), *dtypes.names])
    dtype += f", as {dtypes.chooser} says" if dtypes.chooser else ""
    when = f"; only with {operand.when}" if operand.when else ""
    when += "; written in place" * operand.value.written
    return f"    {operand.name}: {shape}, {dtype}{when}."


def docstring(operator: Operator) -> str:
    paragraphs = [
        operator.doc,
        f"Deprecated: {operator.deprecated}" if operator.deprecated else "",
        "\n".join(["Tensors:", *map(_describe, operator.inputs)]),
        "\n".join(["Returns:", *map(_describe, operator.results)]) if operator.results else "",
    ]
    lines = "\n\n".join(filter(None, paragraphs)).split("\n")
    text = "\n".join(line.encode("unicode_escape").decode() for line in lines)
    return textwrap.indent('"""' + text.replace('"""', r"\"\"\"") + '\n"""', "    ")
