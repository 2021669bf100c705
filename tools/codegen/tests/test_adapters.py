"""Recipes to adapters. dispatch_test.cc runs the adapters of the fixture."""

import hashlib
from pathlib import Path

import pytest

from . import readback
from .support import FIXTURE, write_ops

UNARY = "f(Tensor self) -> Tensor"
OUT = "f.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)"
RESULT = "out: {size: self, dtype: self}"


def entry(schema, recipe, keys="op_api: all_version"):
    return f'- {{func: "{schema}", {keys}, gen_opapi: {{{recipe}}}}}\n'


def adapters():
    return {item.name: item for item in readback.definitions("out", "StructKernelNpuOpApi")}


def facts(generate, schema, recipe):
    write_ops("custom:\n" + entry(schema, recipe))
    result = generate("--unsharded")
    assert result.status == 0, result.err
    (function,) = adapters().values()
    return readback.adapter_facts(function.body)


def test_steps_come_in_order(generate):
    recipe = (
        "exec: aclnnF, cpu_scalar_op: [{param: c, exec: aclnnG}], cpu_scalar_h2d: [b], "
        "y: {size: a, dtype: b, name: 'a, b'}, new_params: {on: True}, integral_identity_tensor: a"
    )
    schema = "f(Tensor a, Tensor b, Tensor c) -> Tensor"
    write_ops("custom:\n" + entry(schema, recipe, "op_api: v2.7, acl_op: v2.7"))
    assert generate().status == 0
    body = adapters()["f"].body
    steps = [
        "isIntegralType(a.",
        "DO_COMPATIBILITY(aclnnF, acl_op::f(a, b, c))",
        "DO_COMPATIBILITY(aclnnG, acl_op::f(a, b, c))",
        "auto on = true;",
        "copy_scalar_to_device(b.item(), b.scalar_type(), a.device())",
        "compute_names_npu(std::vector<at::Tensor>{a, b})",
        "a.sizes()",
        "b_cp.scalar_type()",
        "apply_tensor_without_format",
        "EXEC_NPU_CMD(aclnnG, a, b_cp, c_scalar, y)",
        "EXEC_NPU_CMD(aclnnF, a, b_cp, c, y)",
        "propagate_names_if_nonempty(y",
    ]
    assert sorted(steps, key=body.index) == steps


def test_a_copy_replaces_variables_only(generate):
    recipe = """cpu_scalar_h2d: [size], y: {size: 'g(size.size(0), n::size, "size", sizes)', """
    found = facts(
        generate, "f(Tensor size, int size_cp) -> Tensor", recipe + "dtype: size}, exec: A"
    )
    assert found["outputs"][0]["size"] == 'g(size_cp_2.size(0), n::size, "size", sizes)'
    assert found["call_args"] == "size_cp_2, size_cp, y"
    assert found["scalar_to_device"] == {"size": "PrivateUse1"}


def test_a_copy_prefers_the_device_of_a_tensor_that_stays(generate):
    schema = "f(Tensor a, Tensor b, Tensor c) -> ()"
    found = facts(generate, schema, "cpu_scalar_h2d: [a, b], exec: A")
    assert found["scalar_to_device"] == {"a": "c", "b": "c"}
    found = facts(generate, schema, "cpu_scalar_h2d: [a, b, c], exec: A")
    assert found["scalar_to_device"] == {"a": "b", "b": "a", "c": "a"}


def test_out_arguments_are_checked_in_schema_order(generate):
    schema = "f.x(Tensor[] a, Tensor? b, *, Tensor(a!) p, Tensor(b!) q) -> (Tensor(a!), Tensor(b!))"
    found = facts(generate, schema, "q: {size: 'a[0]'}, exec: A")
    assert found["outputs"] == [
        {"name": "p", "size": "p.sizes()", "dtype": "p.scalar_type()"},
        {"name": "q", "size": "a[0].sizes()", "dtype": "q.scalar_type()"},
    ]
    assert (found["check_inputs"], found["returns"]) == ("a[0]", "p,q")


def test_any_number_of_entries_inherit_from_one(generate):
    write_ops(
        "custom:\n"
        + entry("h(Tensor self) -> Tensor", "structured_inherit: f")
        + entry(UNARY, "structured_inherit: f.out, exec: ignored")
        + entry("g(Tensor self) -> Tensor", "structured_inherit: f.out")
        + entry(OUT, f"{RESULT}, exec: aclnnF")
    )
    assert generate().status == 0
    bodies = {adapters()[name].body for name in "fgh"}
    assert [readback.adapter_facts(body)["call"] for body in bodies] == ["aclnnF"]


@pytest.mark.parametrize(("version", "names"), [("2.1", "a"), ("2.7", "ac"), ("2.10", "bc")])
def test_adapters_follow_the_same_versions_as_dispatchers(generate, version, names):
    versions = {"a": "[v2.1, v2.7]", "b": "v2.10", "c": "[v2.7, newest]"}
    entries = [
        entry(f"{name}() -> ()", "exec: A", f"acl_op: all_version, op_api: {tags}")
        for name, tags in versions.items()
    ]
    write_ops("custom:\n" + "".join(entries))
    assert generate(version=version).status == 0
    assert sorted(adapters()) == list(names)


def test_a_broken_namesake_in_another_version_does_not_excuse_a_missing_target(generate):
    broken = entry("f.out(Tensr x) -> ()", "exec: A", "op_api: v2.1")
    write_ops("custom:\n" + entry(UNARY, "structured_inherit: f.out") + broken)
    assert "error: unknown operator 'f.out'" in generate().err
    write_ops("custom:\n" + entry(UNARY, "structured_inherit: f.out", "op_api: v2.1") + broken)
    assert generate(version="2.1").err.count("error") == 1


def test_recipes_outside_official_and_custom(generate):
    write_ops(
        "official:\n- {func: a() -> (), op_api: v2.7}\n"
        + ("autograd:\n" + entry("a() -> ()", "exec: A") + entry("b() -> ()", "exec: B"))
        + ("quant:\n" + entry("c() -> ()", "exec: C"))
    )
    result = generate()
    assert "error: gen_opapi is ignored here" in result.err
    assert "error: gen_opapi is ignored under quant" in result.err
    write_ops(
        "official:\n- {func: a() -> (), op_api: v2.7}\nautograd:\n" + entry("a() -> ()", "exec: A")
    )
    assert (generate().status, list(adapters())) == (0, ["a"])


def test_the_shard_comes_from_the_canonical_schema(generate):
    write_ops("custom:\n" + entry("ns::f( Tensor  self )->(Tensor)", f"{RESULT}, exec: A"))
    generate("--shards", 7)
    shard = int.from_bytes(hashlib.sha256(UNARY.encode()).digest(), "little") % 7
    assert adapters()["f"].file == f"StructKernelNpuOpApi_{shard}.cpp"
    assert readback.definitions("out", "OpInterface")[0].file == f"OpInterface_{shard}.cpp"


@pytest.mark.parametrize("switch", ["TRUE", "true", None])
def test_extension_mode(codegen, monkeypatch, switch):
    monkeypatch.setenv("ACLNN_EXTENSION_SWITCH", switch or "FALSE")
    flags = ["--torch-version", "2.13", "--output-dir", "out", "--unsharded"]
    assert codegen("generate", *FIXTURE, *flags, *["--extension"] * (not switch)).status == 0
    bodies = {item.name: item.body for item in readback.definitions("out", "OpInterface")}
    assert bodies["relayout"] == "    return op_api::relayout(self);\n"
    assert bodies["blend_out"].count("\n") == 2
    assert "TORCH_WARN_ONCE" in bodies["blend_out"]
    assert "IsAclnnOnly" in bodies["compiled"]
    dispatchers = Path("out/OpInterface.cpp").read_text()
    assert not [word for word in ("FormatHelper", "op_log.h", "OP_EXEC_LOG") if word in dispatchers]
    launchers = Path("out/StructKernelNpuOpApi.cpp").read_text()
    assert "npu_cpp_extension.h" in launchers
    assert launchers.count("EXEC_NPU_CMD") == launchers.count("EXEC_NPU_CMD_EXT(") > 0


def test_an_unclear_extension_switch_is_refused(generate, monkeypatch):
    monkeypatch.setenv("ACLNN_EXTENSION_SWITCH", "TURE")
    write_ops("custom:\n" + entry("f() -> ()", "exec: A"))
    result = generate()
    assert (result.status, "'TURE'" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("schema", "recipe", "message"),
    [
        (UNARY, RESULT, "needs 'exec' or 'structured_inherit'"),
        (UNARY, f"{RESULT}, exce: A", "did you mean 'exec'?"),
        (UNARY, f"{RESULT}, exec: A, new_param: {{a: b}}", "did you mean 'new_params'?"),
        (UNARY, "out: {size: self, dtpye: self}, exec: A", "did you mean 'dtype'?"),
        (UNARY, "out: {size: self}, exec: A", "needs both size and dtype"),
        (UNARY, "exec: A", "returns 1 and gen_opapi describes 0"),
        (UNARY, "self: {size: self, dtype: self}, exec: A", "'self' is already in use"),
        (UNARY, f"{RESULT}, exec: 'A, self, 1'", "give a literal one in new_params"),
        (UNARY, f"{RESULT}, exec: 'A, slef'", "did you mean 'self'?"),
        (UNARY, f"{RESULT}, exec: A, new_params: {{new: 1}}", "reserved in C++"),
        (UNARY, f"{RESULT}, exec: A, new_params: {{n: g(1}}", "'(' is never closed"),
        (UNARY, f"{RESULT}, exec: A, new_params: {{n: 1 // one}}", "hide the end"),
        (UNARY, f"{RESULT}, exec: A, new_params: {{n: 1; g()}}", "expected one expression"),
        (UNARY, f"{RESULT}, exec: A, cpu_scalar_h2d: [x]", "'x' is not a plain Tensor"),
        (UNARY, f"{RESULT}, exec: A, cpu_scalar_op: [{{param: self}}]", "'exec' is missing"),
        (UNARY, "out: {size: self, dtype: self, name: x}, exec: A", "'x' is not a plain tensor"),
        (UNARY, "out: {size: self, dtype: out}, exec: A", "'out' is not allocated yet"),
        (UNARY, "structured_inherit: f", "goes in a circle"),
        (OUT, "result: {size: self}, exec: A", "'result' is not a written-to Tensor"),
        (OUT, "cpu_scalar_h2d: [out], exec: A", "a copy would lose that"),
        ("f() -> int", "exec: A", "only plain Tensors"),
        ("f_(Tensor(a!) self) -> Tensor(a!)", "structured_inherit: g.ot", "did you mean 'g.out'?"),
        ("f_(Tensor(a!) self, int n) -> Tensor(a!)", "structured_inherit: g.out", "take 3"),
        (UNARY, "structured_inherit: g.out", "inherited from line 4: 'out' is allocated"),
    ],
)
def test_bad_recipes(generate, schema, recipe, message):
    other = entry(OUT.replace("f.", "g."), "out: {size: self}, exec: A")
    write_ops("custom:\n" + entry(schema, recipe) + other)
    result = generate()
    assert result.status == 1
    assert result.err.startswith("ops.yaml:3:")
    assert message in result.err


@pytest.mark.parametrize(
    ("key", "message"),
    [("structured: true", "remove 'out'"), ("structured_delegate: g", "forbids gen_opapi")],
)
def test_structured_entries_limit_the_recipe(generate, key, message):
    write_ops("custom:\n" + entry(OUT, f"{RESULT}, exec: A", f"op_api: v2.7, {key}"))
    assert message in generate().err
