"""Checks what goes on to torch_npu's generator, which would stop at it with a traceback."""

import re
from collections.abc import Collection, Iterator

from ....common.diagnostics import did_you_mean
from ....common.fields import Reader
from ....common.schema.model import Alias, Base, Schema, String, base_of
from ....common.yaml_input import Mapping, Node, Sequence, Snippet, is_null
from .versions import release

# The newest PyTorch whose tags and dispatch keys are listed here.
_KNOWN_UP_TO = (2, 13)
_TAGS = """
    core cudagraph_unsafe data_dependent_output dynamic_output_shape flexible_layout generated
    inplace inplace_view maybe_aliasing_or_mutating needs_contiguous_strides needs_exact_strides
    needs_fixed_stride_order nondeterministic_bitwise nondeterministic_seeded out out_variant
    pointwise pt2_compliant_tag reduction view_copy
""".split()  # noqa: SIM905
_EXPLICIT = "CompositeExplicitAutograd"
_EXCLUSIVE_KEYS = (_EXPLICIT, f"{_EXPLICIT}NonFunctional", "CompositeImplicitAutograd")
_BACKENDS = {
    "": "CPU CUDA MPS XPU MTIA Meta ZeroTensor",
    "Sparse": "CPU CUDA MPS XPU Meta",
    "SparseCsr": "CPU CUDA MPS XPU Meta",
    "Quantized": "CPU CUDA Meta",
    "NestedTensor": "CPU CUDA XPU HPU Meta",
    "Mkldnn": "CPU",
    "Autograd": "PrivateUse1",
    "CompositeImplicitAutograd": "NestedTensor",
}
_DISPATCH_KEYS = [
    *_EXCLUSIVE_KEYS,
    *(kind + backend for kind, backends in _BACKENDS.items() for backend in backends.split()),
]
_KERNEL_NAME = re.compile(r"([A-Za-z_]\w*::){0,3}[A-Za-z_]\w*", re.ASCII)
_FACTORY_NAME = re.compile("new_.*|.*_like")


def canonical(func: str, schema: Schema) -> str:
    """The schema in the one spelling that torchgen parses, with any namespace that it had."""
    namespace, separator, _ = func.partition("(")[0].rpartition("::")
    return f"{namespace.strip()}{separator}{schema}"


def checks_devices(entry: Mapping, reader: Reader) -> bool:
    node = entry.values.get("device_check")
    choices = ("ExactSame", "NoCheck")
    return node is None or is_null(node) or reader.word(node, "device_check", choices) != "NoCheck"


def read_tags(entry: Mapping, versions: Collection[str], reader: Reader) -> tuple[str, ...]:
    if (node := entry.values.get("tags")) is None:
        return ()
    what = "a tag, such as nondeterministic_seeded"
    items = node.items if isinstance(node, Sequence) else [node]
    tags = [tag for item in items if (tag := reader.identifier(item, what))]
    for tag in tags:
        _require_known(tag, "tag", _TAGS, versions, reader)
    return tuple(tag.text for tag in tags)


def check_dispatch(node: Node | None, versions: Collection[str], reader: Reader) -> None:
    if node is None or is_null(node):
        return
    if not (table := reader.mapping(node, "a mapping of dispatch keys to kernel names")):
        return
    keys = [part for text, key in table.keys.items() for part in Snippet(text, key).split()]
    for key in keys:
        _require_known(key, "dispatch key", _DISPATCH_KEYS, versions, reader)
    for key in [key for key in keys if key.text in _EXCLUSIVE_KEYS][1:]:
        reader.error("an operator has one Composite kernel; keep one", key)
    for value in table.values.values():
        name = reader.snippet(value, "the kernel's C++ name")
        if name and not _KERNEL_NAME.fullmatch(name.text):
            reader.error(f"expected the kernel's C++ name, found '{name.text}'", name)


def lacks_factory_dispatch(schema: Schema, entry: Mapping) -> bool:
    """torchgen would take such an operator for a composite of others, and refuses to."""
    is_factory = _FACTORY_NAME.fullmatch(schema.name) or (
        schema.tensor_options and all(base_of(a.type) is not Base.TENSOR for a in schema.arguments)
    )
    keys = ("dispatch", "structured", "structured_delegate")
    return bool(is_factory) and not any(key in entry.values for key in keys)


def torchgen_obstacles(schema: Schema) -> Iterator[tuple[str, int]]:
    """What PyTorch accepts at run time and torchgen does not, each with its offset."""
    for value in (*schema.arguments, *schema.returns):
        if isinstance(value.default, String) and re.search(", |=", value.default.text):
            yield "a default that holds ', ' or '='", value.default_offset
        if value.alias and not _is_plain(value.alias):
            yield "this alias; name each set by one small letter", value.offset
        if "[0]" in str(value.type):
            yield "a list of size 0; leave the size out", value.offset


def _is_plain(alias: Alias) -> bool:
    one_letter = all(re.fullmatch("[a-z*]", name) for name in (*alias.sets, *alias.after))
    return one_letter and min(len(alias.sets), len(alias.after)) < 2


def _require_known(
    word: Snippet, what: str, known: list[str], versions: Collection[str], reader: Reader
) -> None:
    if word.text in known:
        return
    hint = did_you_mean(word.text, known)
    if versions and min(map(release, versions)) > _KNOWN_UP_TO:
        reader.diagnostics.warning(f"PyTorch 2.13 has no {what} '{word.text}'{hint}", word.location)
    else:
        reader.error(f"unknown {what} '{word.text}'{hint}", word)
