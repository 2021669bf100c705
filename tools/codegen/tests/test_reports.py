import json

import pytest

from .support import DATA, write_ops

OPS = ["--ops", DATA / "ops.yaml"]
DEPRECATED = ["--deprecated", DATA / "deprecated.yaml"]


def test_list(codegen):
    text = (DATA / "ops.yaml").read_text()
    result = codegen("list", "--ops", "-", *DEPRECATED, "--format", "json", stdin=text)
    rows = {row["operator"]: row for row in json.loads(result.out)}
    assert "retired" not in rows
    assert (rows["soften"]["route"], rows["soften"]["declaration"]) == ("skipped", None)
    assert rows["whole_"]["adapter"] == "op_api::whole_out"
    assert [name for name, row in rows.items() if row["deprecated"]] == ["blend.out", "compiled"]
    table = codegen("list", *OPS, "--torch-version", "2.7").out.splitlines()
    assert ["retired", "official", "acl_op", "-", "no", "no", "no"] in map(str.split, table)


@pytest.mark.parametrize(
    ("operator", "lines"),
    [
        (
            "blend.out",
            [
                "at::Tensor & blend_out(const at::Tensor & self, int64_t steps, at::Tensor & out)",
                "once: torch_npu.blend is deprecated",
                "if JIT is off and self, out all have a base layout: calls op_api::blend_out",
                "else, on an aclnn-only device: fails",
                "else: calls acl_op::blend_out",
                "through blend_out_sparse: calls sparse::blend_out_sparse",
            ],
        ),
        ("blend", ["blend in v2.13 (official", "blend.out in v2.13"]),
        ("relayout", ["any layout: calls op_api::relayout, or lazy_fusion::relayout while"]),
        ("renamed", ["if self has a base layout: calls op_api::renamed_kernel", "else: fails"]),
        ("device_count", ["always: calls op_api::device_count"]),
        ("compiled", ["on an aclnn-only device: fails", "else: calls acl_op::compiled"]),
        ("compact", ["nothing is defined"]),
        ("soften", ["PyTorch calls soften.out"]),
        ("mix", ["calls aclnnMix", "lacks aclnnMix or aclnnMixScalar", "weight is a CPU scalar"]),
    ],
)
def test_explain(codegen, operator, lines):
    text = codegen("explain", operator, *OPS, *DEPRECATED).out
    assert sorted(lines, key=text.index) == lines


def test_explain_as_json(codegen):
    (row,) = json.loads(codegen("explain", "pick", *OPS, "--extension", "--format", "json").out)
    assert row["calls"] == [{"when": "always", "then": "calls op_api::pick"}]


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        ("blnd", "did you mean 'blend'?"),
        ("retired", "not in v2.13, only in v2.1, v2.7"),
        ("gate", "listed under autograd"),
    ],
)
def test_explain_says_why_an_operator_is_absent(codegen, operator, message):
    result = codegen("explain", operator, *OPS)
    assert result.status == 1
    assert message in result.err


def test_diff(codegen):
    flags = ["diff", *OPS, "--from", "2.1.0", "--to", "v2.10"]
    rows = json.loads(codegen(*flags, "--format", "json").out)
    assert [(row["operator"], row["change"], row["to"]) for row in rows] == [
        ("blend.out", "route", "both_checked, sparse"),
        ("relayout", "route", "both_any_format, dvm"),
        ("retired", "removed", None),
        ("scale_of", "added", "scale_of(Tensor self) -> float"),
        ("stretch", "signature", "stretch(Tensor self, SymInt[2] size=3) -> Tensor"),
    ]
    assert "route     blend.out\n  - acl_op\n  + both_checked, sparse\n" in codegen(*flags).out
    assert codegen("diff", *OPS, "--from", "2.10", "--to", "2.13").out == ""
    assert codegen("diff", *OPS, "--from", "2.2", "--to", "2.13").status == 1


def test_diff_sees_a_signature_that_changes_in_cpp_alone(codegen):
    write_ops("""
        custom: [{func: f(SymInt n) -> (), op_api: all_version}]
        symint: [{func: f(SymInt n) -> (), op_api: v2.7}]
    """)
    result = codegen("diff", "--ops", "ops.yaml", "--from", "2.1", "--to", "2.7")
    assert result.out == "signature f\n  - void f(int64_t n)\n  + void f_symint(c10::SymInt n)\n"
