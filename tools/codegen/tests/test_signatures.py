"""Schemas to C++ declarations. test_aten.py compiles the same tables."""

from pathlib import Path

import pytest

from . import readback
from .spellings import PARAMETERS, RETURNS
from .support import write_ops, write_schemas


def declared(generate, *schemas, version="2.7", **keys):
    write_schemas(*schemas, **keys)
    result = generate("--unsharded", version=version)
    assert result.status == 0, result.err
    return readback.declarations("out/OpApiInterface.h")


@pytest.mark.parametrize("symint", [True, False])
def test_parameters(generate, symint):
    schemas = [f"f{index}({text}) -> ()" for index, (text, *_) in enumerate(PARAMETERS)]
    found = [item.parameters for item in declared(generate, *schemas, symint=symint)]
    assert found == [row[-1] if symint else row[1] for row in PARAMETERS]


def test_returns(generate):
    schemas = [f"f{index}() -> {text}" for index, (text, _) in enumerate(RETURNS)]
    assert [item.returns for item in declared(generate, *schemas)] == [cpp for _, cpp in RETURNS]


def test_out_schemas_have_a_suffix_and_no_defaults(generate):
    schema = "ns::f.any(SymInt k=1, *, Tensor(a!) y) -> Tensor(a!)"
    expected = readback.Function("at::Tensor &", "f_out_symint", "c10::SymInt k, at::Tensor & y")
    assert declared(generate, schema, symint=True) == [expected]
    # The mark of that run must not reach the next.
    assert declared(generate, schema)[0].name == "f_out"


def test_a_default_that_would_make_a_call_ambiguous_is_dropped(generate):
    longer, _ = declared(generate, "f.more(int a=0, int b=1, int c=2) -> ()", "f(int a) -> ()")
    assert longer.parameters == "int64_t a, int64_t b, int64_t c = 2"


def test_const_references(generate):
    schema = "f_(Tensor(a!) self) -> Tensor(a!)"
    assert declared(generate, schema, use_const_ref_for_mutable_tensors=True) == [
        readback.Function("const at::Tensor &", "f_", "const at::Tensor & self")
    ]


@pytest.mark.parametrize(
    ("version", "tensors", "sizes"),
    [
        ("2.1", "const at::ITensorListRef &", "at::OptionalIntArrayRef"),
        ("1.11.0", "at::TensorList", "c10::optional<at::IntArrayRef>"),
    ],
)
def test_list_types_by_version(generate, version, tensors, sizes):
    arguments = "(Tensor[] a, Tensor[]? b, int[]? c) -> ()"
    expected = f"{tensors} a, c10::optional<at::TensorList> b, {sizes} c"
    for name, keys in [
        ("f", {"structured": True}),
        ("cat", {"structured_delegate": "cat"}),
        ("_scaled_mm_v2", {}),
    ]:
        (function,) = declared(generate, name + arguments, version=version, **keys)
        assert function.parameters == expected


def test_which_header_declares_what(generate):
    write_ops("""
        official:
          - {func: "z() -> ()", acl_op: v2.7, dvm: v2.7, op_api: v2.1}
          - {func: "b() -> ()", sparse: v2.7}
          - {func: "c() -> ()", op_api: v2.7, structured_delegate: z}
          - {func: "d() -> ()", op_api: v2.1, dvm: v2.7}
    """)
    assert generate().status == 0
    names = {
        path.name: [item.name for item in readback.declarations(path)]
        for path in Path("out").glob("*.h")
    }
    assert names == {
        "OpInterface.h": ["b", "b_sparse", "z"],
        "OpApiInterface.h": ["z", "b"],
        "AclOpsInterface.h": ["z", "b"],
        "SparseOpsInterface.h": ["b_sparse"],
        "DvmOpsInterface.h": ["z"],
    }
    defined = {item.name for item in readback.definitions("out", "OpInterface")}
    assert defined == {"z", "b_sparse"}
