"""The four stages under op-plugin's flags, and the filtered YAML between them."""

from pathlib import Path

import pytest
import yaml

from .support import DATA, FIXTURE, load_yaml, snapshot, write_ops

FILTERED = "out/op_plugin/config/v2r7/op_plugin_functions.yaml"
DISPATCH = ["gen_op_backend", "-s", FILTERED, "--output_dir=out/op_plugin/"]
ADAPTERS = ["gen_struct_opapi", "-n", FILTERED, "-o", "out/op_plugin/ops/opapi"]


@pytest.fixture
def staged(codegen, monkeypatch):
    """Runs the two filters as a driver script does."""
    monkeypatch.setenv("PYTORCH_VERSION", "2.7.1")
    for stage, name in (("gen_op_plugin_functions", "ops"), ("gen_derivatives", "derivatives")):
        flags = ["-v", "2.7.1", "-s", DATA / f"{name}.yaml", "-o", Path(FILTERED).parent]
        assert codegen(stage, *flags).status == 0
    return codegen


@pytest.mark.parametrize("switch", ["", "TRUE"])
def test_the_stages_add_up_to_generate(staged, monkeypatch, switch):
    monkeypatch.setenv("ACLNN_EXTENSION_SWITCH", switch)
    ignored = ["--version=1.0", "--to_cpu=TRUE", "--impl_path=nowhere", "--dry_run=False"]
    assert staged(*DISPATCH, "--deprecate_yaml", DATA / "deprecated.yaml", *ignored).status == 0
    assert staged(*ADAPTERS, "--struct_yaml", DATA / "ops.yaml").status == 0
    assert staged("generate", *FIXTURE, "--output-dir", "all", "--op-plugin-tree").status == 0
    assert snapshot("out") == snapshot("all")


def test_dry_run_with_a_value_writes_nothing(staged):
    before = snapshot("out")
    assert "out/op_plugin/OpInterface.h" in staged(*DISPATCH, "--dry_run", "True").out
    assert snapshot("out") == before


def test_stages_in_one_folder_keep_each_other(staged):
    staged(*DISPATCH)
    staged(*ADAPTERS, "--struct_yaml", DATA / "ops.yaml", "-o", "out/op_plugin")
    assert len(list(Path("out/op_plugin").glob("*.cpp"))) == 66


def test_wrong_inputs_to_a_stage(staged, monkeypatch):
    assert "pass the output of gen_op_" in staged(*DISPATCH, "-s", DATA / "ops.yaml").err
    text = Path(FILTERED).read_text()
    Path(FILTERED).write_text(text.replace("ramp(int steps", "ramp(int count"))
    result = staged(*ADAPTERS, "--struct_yaml", DATA / "ops.yaml")
    assert (result.status, "run gen_op_plugin_functions again" in result.err) == (1, True)
    Path(FILTERED).write_text(text.replace("acl_op, op_api", "acl_op, opapi", 1))
    assert "did you mean 'op_api'?" in staged(*DISPATCH).err
    monkeypatch.delenv("PYTORCH_VERSION")
    assert staged(*DISPATCH).status == 2


def test_a_failed_stage_leaves_nothing_stale_to_build(staged):
    adapters = [*ADAPTERS, "--struct_yaml", DATA / "ops.yaml"]
    assert (staged(*DISPATCH).status, staged(*adapters).status) == (0, 0)
    good = snapshot("out")
    write_ops("custom: [{func: f() -> (), opapi: v2.7}]")
    first = ["gen_op_plugin_functions", "-o", Path(FILTERED).parent, "-s"]
    assert staged(*first, "ops.yaml", "--check").status == 1
    assert snapshot("out") == good

    assert staged(*first, "ops.yaml").status == 1
    with pytest.raises(yaml.YAMLError):
        load_yaml(FILTERED)
    for result in (staged(*DISPATCH), staged(*adapters)):
        assert (result.status, "gen_op_plugin_functions failed" in result.err) == (1, True)
    sources = [path.read_text() for path in Path("out").rglob("*.cpp")]
    assert ["\n#error " in text for text in sources] == [True] * 66

    for stage in ([*first, DATA / "ops.yaml"], DISPATCH, adapters):
        assert staged(*stage).status == 0
    assert snapshot("out") == good


@pytest.mark.parametrize("source", ["op_plugin_functions.yaml", "absent.yaml"])
def test_a_failed_stage_spares_the_users_list(staged, source):
    Path("op_plugin_functions.yaml").write_text(text := "all_version: [v2.7]\ncustom: 1\n")
    assert staged("gen_op_plugin_functions", "-s", source, "-o", ".").status == 1
    assert Path("op_plugin_functions.yaml").read_text() == text


def test_schemas_go_on_in_torchgens_spelling(generate):
    typed = "npu :: f( Tensor self,int[] axes = [0, 1] )->( Tensor )"
    write_ops(f"custom:\n- func: '{typed}'\n  op_api: v2.7\n")
    Path("d.yaml").write_text(
        f"all_version: [v2.7]\nbackward: [{{name: '{typed}', version: v2.7}}]"
    )
    assert generate("--derivatives", "d.yaml").status == 0
    spelt = "npu::f(Tensor self, int[] axes=[0,1]) -> Tensor"
    assert load_yaml("out/op_plugin_functions.yaml")["custom"][0]["func"] == spelt
    assert load_yaml("out/derivatives.yaml") == [{"name": spelt}]


def test_derivatives(staged):
    entries = load_yaml(Path(FILTERED).with_name("derivatives.yaml"))
    assert [list(entry.items())[1:] for entry in entries] == [
        [
            ("self, other", "mix_backward(grad, self, other, weight)"),
            ("weight", "non_differentiable"),
        ],
        [("self", "grad"), ("output_differentiability", [True])],
    ]
    staged("gen_derivatives", "-v", "2.10", "-s", DATA / "derivatives.yaml", "-o", "later")
    assert len(load_yaml("later/derivatives.yaml")) == 1


def test_filtered_entries(generate):
    long_schema = f"a({', '.join(f'int x{n}' for n in range(40))}) -> ()"
    write_ops(f"""
        autograd:
          - {{func: g() -> (), op_api: v2.7}}
        official:
          - exposed: [v2.1, newest]
            dvm: v2.7
            op_api: v2.1, v2.7
            func: {long_schema}
            acl_op: all_version
            internal_format_opapi: v2.10
            dispatch: {{CPU: a_cpu}}
            gen_opapi: {{exec: A}}
          - {{func: b() -> (), sparse: v2.7}}
          - {{func: c() -> (), sparse: v2.7, op_api: v2.1}}
          - {{func: d() -> (), dvm: v2.7, op_api: v2.10}}
    """)
    assert generate().status == 0
    document = load_yaml("out/op_plugin_functions.yaml")
    assert list(document) == ["official", "custom", "symint", "quant", "autograd"]
    assert document["autograd"] == [{"func": "g() -> ()", "impl_ns": "op_api"}]
    assert [list(entry.items()) for entry in document["official"]] == [
        [
            ("exposed", True),
            ("func", long_schema),
            ("dispatch", {"CPU": "a_cpu"}),
            ("impl_ns", "acl_op, op_api, dvm"),
        ],
        [("func", "b() -> ()"), ("sparse", "op_api")],
        [("func", "c() -> ()"), ("sparse", "op_api"), ("impl_ns", "")],
    ]
    assert long_schema in Path("out/op_plugin_functions.yaml").read_text()


def test_sections_of_old_versions(generate):
    write_ops("""
        custom: [{func: f() -> (), acl_op: all_version}]
        quant: [{func: q() -> (), acl_op: all_version}]
        tocpu: [{func: old, version: v1.11}, {func: newer, version: v2.1}]
    """)
    generate(version="1.11.0")
    document = load_yaml("out/op_plugin_functions.yaml")
    assert list(document) == ["official", "custom", "symint", "tocpu", "unsupported", "autograd"]
    assert document["tocpu"] == ["old"]
    assert "q()" not in Path("out/OpInterface.h").read_text()
    generate(version="2.1")
    assert list(load_yaml("out/op_plugin_functions.yaml")) == [
        "official",
        "custom",
        "symint",
        "autograd",
    ]


def test_a_failed_stage_spares_what_a_person_wrote(staged):
    Path("out/op_plugin/OpInterface_77.cpp").write_text("// by hand")
    assert staged(*DISPATCH).status == 1
    assert Path("out/op_plugin/OpInterface_77.cpp").read_text() == "// by hand"


def test_a_delegate_may_outlive_its_target(codegen, monkeypatch):
    write_ops("""
        official:
        - {func: f() -> (), op_api: all_version, structured_delegate: g}
        - {func: g() -> (), op_api: v2.1}
    """)
    monkeypatch.setenv("PYTORCH_VERSION", "2.7")
    assert (
        codegen("gen_op_plugin_functions", "-s", "ops.yaml", "-o", Path(FILTERED).parent).status
        == 0
    )
    assert codegen(*DISPATCH).status == 0
