"""Reads a list of DLPack operators."""

from collections.abc import Sequence
from dataclasses import replace

from .. import cpp
from ..diagnostics import Diagnostics, Location
from ..fields import Fields, Reader, open_versioned
from ..native import TRITON
from ..schema.rules import passes, read_schema
from ..text import TextFile, read_text
from ..yaml_input import Mapping
from . import checks
from .families import numbers_of, read_choices, read_families, read_formula, with_launch_arguments
from .gradients import mismatches, read_backward
from .model import DEVICES, Autocast, Backward, Library, Operator
from .operands import OperandReader
from .rules import name_fault, obstacles

MAX_LIST_BYTES = 32 << 20

_ENTRY_KEYS = (
    *("func", "doc", "tensors", "dispatch", "backward", "autocast", "deprecated", "struct"),
    *("families", "choices", "requires", *checks.KEYS),
)
# Generated C++ uses the first two, and PyTorch's own operators the others.
_TAKEN_NAMESPACES = ("std", "kw", "aten", "prim", "prims")


def load_library(paths: Sequence[str]) -> Library:
    """Raises ToolError with every fault of every file."""
    diagnostics, sources, library = Diagnostics(), [], Library("", ())
    for path in paths:
        with diagnostics.collecting():
            sources.append(read_text(path, MAX_LIST_BYTES))
    with diagnostics.collecting():
        library = read_library(sources, diagnostics)
    diagnostics.raise_errors()
    return library


def read_library(sources: Sequence[TextFile], diagnostics: Diagnostics) -> Library:
    """Several lists make one library. The result is whole only if `diagnostics` got no error."""
    namespace, places, operators = "", dict[str, Location](), list[Operator]()
    for source in sources:
        top = open_versioned(source, diagnostics, "namespace", "operators", version_required=True)
        own = _namespace(top, top.own)
        if own and (namespace := namespace or own) != own:
            top.error(f"an earlier list has the namespace '{namespace}'", top.get("namespace"))
        operators += _operators(top, places)
    return Library(namespace, tuple(operators))


def _operators(reader: Fields, places: dict[str, Location]) -> list[Operator]:
    items = reader.sequence(reader.get("operators"), "operators")
    if not items:
        reader.error("there is no operator; list one under 'operators'")
    operators = []
    for item in items:
        entry = reader.mapping(item, "a mapping, as in '- func: <schema>'", *_ENTRY_KEYS)
        if not entry or not (operator := _operator(reader, entry)):
            continue
        if first := places.get(operator.name):
            where = f"line {first.line}" + f" of {first.file}" * (first.file != entry.location.file)
            reader.error(f"'{operator.name}' is already on {where}; keep one", entry)
        places.setdefault(operator.name, entry.location)
        operators.append(operator)
    # An entry that could not be read would be reported again here, as missing.
    by_name = {operator.name: operator for operator in operators}
    for operator in operators if len(operators) == len(items) else ():
        if operator.backward and operator.backward.operator:
            for fault in mismatches(operator, by_name):
                reader.error(f"backward: {fault}", places[operator.name])
    return operators


def _namespace(reader: Reader, root: Mapping) -> str:
    what = "a name for C++ and torch.ops"
    if not (name := reader.identifier(reader.required(root, "namespace", what), what)):
        return ""
    if name.text in _TAKEN_NAMESPACES:
        reader.error(f"the namespace '{name.text}' is taken; choose another", name)
    elif fault := name_fault(name.text):
        reader.error(fault, name)
    return name.text


def _operator(reader: Reader, entry: Mapping) -> Operator | None:
    doc = reader.snippet(entry.values.get("doc"), "text")
    deprecated = reader.snippet(entry.values.get("deprecated"), "what to use instead")
    autocast = reader.member(entry.values.get("autocast"), "rule", Autocast)
    fields = Fields(entry, reader.diagnostics)
    # With a reference alone, it describes a function that is built in some other way.
    has_none = "dispatch" not in fields and ("families" in fields or "reference" in fields)
    kernels = {} if has_none else _kernels(reader, entry)
    what = "each tensor's shape and dtype"
    tensors = reader.mapping(reader.required(entry, "tensors", what), what)
    func = reader.required_snippet(entry, "func", "the operator's schema")
    if not func or not (schema := read_schema(reader, func)):
        return None
    if not passes(reader, func, obstacles(schema)):
        return None
    backward = read_backward(reader, entry.values.get("backward"), schema)
    operands = OperandReader(reader, schema)
    if not tensors or not operands.read(tensors):
        return None
    operator = Operator(
        schema=schema,
        doc=doc.text.strip() if doc else "",
        inputs=tuple(operands.inputs),
        results=tuple(operands.results),
        kernels=kernels,
        backward=backward,
        autocast=autocast,
        deprecated=" ".join(deprecated.text.split()) if deprecated else None,
        takes_struct=reader.flag(entry.values.get("struct")),
        location=entry.location,
    )
    if operator.written and (autocast or (backward and backward != Backward())):
        reader.error("an operator that writes in place has no 'backward' and no 'autocast'", entry)
    operator = replace(operator, choices=read_choices(fields, operator))
    if "families" in fields:
        operator = _with_families(fields, operator)
    requires = read_formula(fields, fields.get("requires"), numbers_of(operator))
    return replace(operator, requires=requires, checks=checks.read_checks(fields, operator))


def _with_families(entry: Fields, operator: Operator) -> Operator:
    families = read_families(entry, operator)
    wanted = {family.backend for family in families}
    if TRITON in wanted:
        wanted |= {name for name, device in DEVICES.items() if not device.is_host}
    # A test gives the host's tensors to an emulator or an interpreter.
    wanted |= {name for name, device in DEVICES.items() if device.is_host} - operator.kernels.keys()
    backends = {name: "" for name in DEVICES if name in wanted}
    for backend in backends.keys() & operator.kernels.keys():
        entry.error(f"{backend} has families, so it needs no 'dispatch'", entry.get("dispatch"))
    schema = with_launch_arguments(operator.schema)
    return replace(operator, schema=schema, families=families, kernels=operator.kernels | backends)


def _kernels(reader: Reader, entry: Mapping) -> dict[str, str]:
    what = "a kernel for each device, as in {cpu: Name}"
    if not (node := reader.mapping(reader.required(entry, "dispatch", what), what, *DEVICES)):
        return {}
    if not node.values:
        reader.error(f"expected {what}", node)
    kernels = {}
    for device, value in node.values.items():
        if name := reader.identifier(value, "a C++ name"):
            if name.text in cpp.RESERVED:
                reader.error(f"'{name.text}' is reserved in C++; rename it", name)
            kernels[device] = name.text
    return kernels
