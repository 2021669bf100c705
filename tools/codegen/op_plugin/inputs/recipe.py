"""Reads `gen_opapi`: the recipe from which an `op_api` kernel is generated."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....common import cpp
from ....common.diagnostics import did_you_mean, nearest
from ....common.fields import Reader
from ....common.yaml_input import Mapping, Node, Scalar, Snippet, is_null

_KEYS = (
    "exec",
    "new_params",
    "structured_inherit",
    "integral_identity_tensor",
    "cpu_scalar_h2d",
    "cpu_scalar_op",
)
_RESULT_KEYS = ("size", "dtype", "name")


@dataclass(frozen=True)
class ResultRecipe:
    name: Snippet
    size: str | None
    dtype: str | None
    names_from: tuple[Snippet, ...]


@dataclass(frozen=True, eq=False)
class Recipe:
    """`keys` are the mapping's own, for messages. No `arguments` means a bare `exec`."""

    key: Scalar
    keys: tuple[Scalar, ...]
    inherit: Snippet | None
    function: str
    arguments: tuple[Snippet, ...]
    new_params: tuple[tuple[Snippet, str], ...]
    integral_identity: Snippet | None
    copied_to_device: tuple[Snippet, ...]
    scalar_functions: tuple[tuple[Snippet, str], ...]
    results: tuple[ResultRecipe, ...]


def read_recipe(key: Scalar, node: Node, reader: Reader) -> Recipe | None:
    if not (mapping := reader.mapping(node, "a mapping with 'exec' or 'structured_inherit'")):
        return None
    values = mapping.values
    if "exec" not in values and "structured_inherit" not in values:
        reader.error("gen_opapi needs 'exec' or 'structured_inherit'; add one", key)
    call = reader.snippet(values.get("exec"), "an aclnn function, then optionally its arguments")
    first, *rest = call.split() if call else [None]
    function = reader.identifier(first, "an aclnn function")
    arguments = [reader.identifier(a, "a name (give a literal one in new_params)") for a in rest]
    copied = reader.sequence(values.get("cpu_scalar_h2d"), "parameters")
    parameters = [reader.snippet(item, "a parameter") for item in copied]
    results = [_result(mapping.keys[n], values[n], reader) for n in values if n not in _KEYS]
    return Recipe(
        key=key,
        keys=tuple(mapping.keys.values()),
        inherit=reader.snippet(values.get("structured_inherit"), "an operator's name.overload"),
        function=function.text if function else "",
        arguments=tuple(filter(None, arguments)),
        new_params=_new_params(values.get("new_params"), reader),
        integral_identity=reader.snippet(values.get("integral_identity_tensor"), "a parameter"),
        copied_to_device=tuple(dict.fromkeys(filter(None, parameters))),
        scalar_functions=tuple(_scalar_functions(values.get("cpu_scalar_op"), reader)),
        results=tuple(filter(None, results)),
    )


def _new_params(node: Node | None, reader: Reader) -> tuple[tuple[Snippet, str], ...]:
    what = "a mapping of names to C++ expressions"
    if node is None or is_null(node) or not (mapping := reader.mapping(node, what)):
        return ()
    pairs = [
        (_local_name(key, reader), _expression(mapping.values[name], reader))
        for name, key in mapping.keys.items()
    ]
    return tuple((name, expression) for name, expression in pairs if name and expression)


def _scalar_functions(node: Node | None, reader: Reader) -> Iterator[tuple[Snippet, str]]:
    what, each = "{param, exec} mappings", "a mapping with 'param' and 'exec'"
    for mapping in reader.records(node, what, each, "param", "exec"):
        parameter = reader.required_snippet(mapping, "param", "a parameter")
        call = reader.required_snippet(mapping, "exec", "an aclnn function")
        if (function := reader.identifier(call, "an aclnn function alone")) and parameter:
            yield parameter, function.text


def _result(key: Scalar, node: Node, reader: Reader) -> ResultRecipe | None:
    mapping = Mapping(node.location) if is_null(node) else node
    # Any other key names a result, so a misspelt one is told by its value's shape.
    if not isinstance(mapping, Mapping) or (
        mapping.values and not mapping.values.keys() & _RESULT_KEYS and nearest(key.text, _KEYS)
    ):
        hint = did_you_mean(key.text, _KEYS)
        reader.error(f"'{key.text}' is neither a key of gen_opapi nor a result{hint}", key)
        return None
    mapping.reject_unknown_keys(_RESULT_KEYS, reader.diagnostics)
    size, dtype = (_expression(mapping.values.get(part), reader) for part in ("size", "dtype"))
    sources = reader.snippet(mapping.values.get("name"), "comma-separated tensors")
    if not (name := _local_name(key, reader)):
        return None
    return ResultRecipe(name, size, dtype, tuple(sources.split()) if sources else ())


def _local_name(key: Scalar, reader: Reader) -> Snippet | None:
    if key.text in cpp.RESERVED:
        reader.error(f"'{key.text}' is reserved in C++; rename it", key)
    return reader.identifier(key, "a C++ name")


def _expression(node: Node | None, reader: Reader) -> str | None:
    what = "a C++ expression (quote one that starts with a bracket)"
    if not (snippet := reader.snippet(node, what)):
        return None
    text = snippet.text.rstrip().removesuffix(";")
    if fault := cpp.expression_fault(text):
        reader.diagnostics.error(fault[0], snippet.at(fault[1]))
    # YAML's True and False are the only literals that C++ spells otherwise.
    return str(snippet.scalar.value).lower() if type(snippet.scalar.value) is bool else text.strip()
