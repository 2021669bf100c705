import copy
import json
import re
from functools import partial
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.tests.mutation import check_mutants, mutants
from ..op_plugin.checks.definitions import find_definitions
from ..op_plugin.checks.drift import read_native_functions
from ..op_plugin.inputs.catalog import read_catalog
from ..op_plugin.inputs.deprecations import read_deprecations
from ..op_plugin.inputs.derivatives import read_derivatives
from ..op_plugin.inputs.filtered import read_filtered
from ..op_plugin.plan.library import plan_library
from ..op_plugin.plan.project import make_plan
from ..op_plugin.releases import Target
from ..op_plugin.render import Renderer
from .support import DATA, FIXTURE, VERSIONS, load_yaml, write_ops


@pytest.fixture
def lint(codegen):
    return lambda *flags: codegen("lint", "--ops", "ops.yaml", *flags)


def assert_findings(result, expected):
    """Each line starts at the given place, and holds the given words."""
    lines = result.out.splitlines()
    assert len(lines) == len(expected), result.out
    for line, (start, words) in zip(lines, expected, strict=True):
        assert line.startswith(start), line
        assert words in line
    assert result.status == any(": error: " in line for line in lines)


def test_the_fixture_is_clean(codegen):
    result = codegen("lint", *FIXTURE)
    assert (result.status, result.out) == (0, "")
    assert result.err == "0 errors and 0 warnings in v2.1 to v2.13\n"


def test_every_error_in_one_run(lint):
    write_ops("""
        offical:
        custom:
        - func: a() -> ()
          opapi: all_version
          acl_op: v2.1, 2.7, v2.9
        - func: b() -> ()
          op_api: [v2.1, v2.7, v2.10]
          op_api: v2.7
          acl_op: [v2.10, v2.1]
          sparse: [v2.1, newst]
          dvm:
          structured: maybe
        - func: c(int x) -> ()
          op_api: [v1.11, v2.7]
        - func: c(float x) -> ()
          acl_op: [v2.1, newest]
        - func: c.sym(SymInt y) -> ()
          op_api: v1.11
        - func: c.more(int x, int y=0) -> ()
          op_api: v2.1
        - just text
        - op_api: v2.7
        - func: idle() -> ()
        symint:
        - {func: idel() -> (), op_api: v2.7}
    """)
    assert_findings(
        lint(),
        [
            ("ops.yaml:2:1: error", "did you mean 'official'?"),
            ("ops.yaml:5:3: error", "did you mean 'op_api'?"),
            ("ops.yaml:6:17: error", "did you mean 'v2.7'?"),
            ("ops.yaml:6:22: error", "unknown version 'v2.9'"),
            ("ops.yaml:8:11: error", "has 3 items"),
            ("ops.yaml:9:3: error", "repeated key 'op_api' (first on line 8)"),
            ("ops.yaml:10:11: error", "swap its ends"),
            ("ops.yaml:11:18: error", "did you mean 'newest'?"),
            ("ops.yaml:12:7: error", "found nothing"),
            ("ops.yaml:13:15: error", "expected true or false"),
            ("ops.yaml:16:9: error", "also listed at ops.yaml:14:9"),
            ("ops.yaml:18:9: error", "'c' at ops.yaml:14:9 are both c(int64_t)"),
            (
                "ops.yaml:20:9: warning",
                "'c' at ops.yaml:14:9 ambiguous; pass it in C++ calls [v2.1]",
            ),
            ("ops.yaml:22:3: error", "expected an entry"),
            ("ops.yaml:23:3: error", "'func' is missing"),
            ("ops.yaml:24:9: error", "in no version"),
            ("ops.yaml:26:10: error", "did you mean 'idle'?"),
        ],
    )
    rows = json.loads(lint("--format", "json").out)
    assert (len(rows), rows[10]["line"], rows[10]["column"]) == (17, 16, 9)
    assert rows[10]["message"].endswith("[v2.1, v2.7]")


def test_likely_typos_are_errors(lint):
    write_ops("""
        official:
        - {func: soft() -> (), op_api: all_version, structured_delegate: soft.ot}
        - {func: soft.out() -> (), acl_op: all_version, dvm: all_version}
        - func: f(Tensor self) -> Tensor
          op_api: all_version
          gen_opapi: {exec: A, y: {size: slef, dtype: self}}
    """)
    assert_findings(
        lint(),
        [
            ("ops.yaml:3:66: error", "did you mean 'soft.out'?"),
            ("ops.yaml:4:49: error", "dvm has no effect without op_api"),
            ("ops.yaml:7:24: error", "did you mean 'self'?"),
        ],
    )


def test_a_sparse_name_collides_too(lint):
    write_ops("custom: [{func: f() -> (), sparse: v2.7}, {func: f_sparse() -> (), op_api: v2.7}]")
    assert_findings(lint(), [("ops.yaml:2:", "both f_sparse()")])


def test_a_mistake_in_another_version_only_warns_in_generate(lint, generate):
    write_ops("custom: [{func: f() -> (), op_api: v2.7}, {func: f(Tensr x) -> (), op_api: v2.1}]")
    derivative = "{name: f() -> (), version: v2.1}"
    Path("d.yaml").write_text(f"{VERSIONS}backward: [{derivative},\n {derivative}]")
    result = generate("--derivatives", "d.yaml")
    assert (result.status, result.err.count("warning: ")) == (0, 2)
    assert generate("--derivatives", "d.yaml", version="2.1").err.count("error: ") == 2
    assert lint().status == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a mapping"),
        ("custom: []", "lists no versions"),
        ("all_version: [2.7]", "write it like v2.7"),
        ("all_version: [v2.7, v2.7]", "listed twice"),
        ("all_version: [v2.1]\ncustom: [{func: f() -> (), op_api: v2.1}]", "v2.7 is not in all_"),
        ("all_version: [v2.7]\ncustom:", "no operator is in v2.7"),
        ("all_version: [v2.7]\ncustom: {a: b}", "expected a list of entries"),
        (f"all_version: {[f'v2.{n}' for n in range(257)]}", "limit of 256"),
        ("all_version: [v2.7", "invalid YAML"),
    ],
)
def test_files_that_give_nothing_are_errors(lint, generate, text, message):
    Path("ops.yaml").write_text(text)
    generated, linted = generate(), lint("--torch-version", "2.7")
    assert generated.status == linted.status == 1
    assert message in generated.err
    assert message in linted.out
    assert not Path("out").exists()


def test_deprecations_and_derivatives(lint):
    write_ops("custom: [{func: fast(Tensor x) -> (), op_api: [v2.1, newest]}]")
    Path("a.yaml").write_text("deprecated:\n- name: fats\n- name: fast\n- {name: fast, replace: g}")
    Path("b.yaml").write_text(
        "all_version: [v2.1, v2.7]\nbackward:\n"
        "- name: fast(Tensor y) -> ()\n  y, z:\n  version: v2.7\n"
        "- name: slow(Tensor y) -> ()\n"
    )
    assert_findings(
        lint("--deprecated", "a.yaml", "--derivatives", "b.yaml"),
        [
            ("a.yaml:2:9: error", "did you mean 'fast'?"),
            ("a.yaml:3:9: warning", "matches no operator outside v2.1 to v2.10"),
            ("a.yaml:4:10: error", "already deprecated on line 3"),
            ("b.yaml:1:14: error", "add them [v1.11, v2.10]"),
            ("b.yaml:3:9: warning", "differs from the operator's, at ops.yaml:2:17"),
            ("b.yaml:4:3: error", "has no value"),
            ("b.yaml:4:6: error", "'z' is no argument"),
            ("b.yaml:6:3: error", "'version' is missing"),
        ],
    )


def test_a_missing_file_does_not_hide_the_rest(lint):
    write_ops("custom: [{func: f() -> (), op_api: v9.9}]")
    assert_findings(
        lint(
            "--deprecated", "absent.yaml", "--sources", "nowhere", "--native-functions", "ops.yaml"
        ),
        [
            ("absent.yaml: error", "cannot read"),
            ("nowhere: error", "not a folder"),
            ("ops.yaml:1:1: error", "expected PyTorch's native_functions.yaml"),
            ("ops.yaml:2:36: error", "v9.9"),
        ],
    )


def test_drift(lint):
    pairs = [
        ("same(str a='x', float b=1.) -> (Tensor)", 'same(str a="x", float b=1.0) -> Tensor'),
        ("named(int a) -> ()", "named(SymInt b) -> ()"),
        ("typed(int a, int b) -> ()", "typed(int c, float b) -> ()"),
        ("longer(int a) -> ()", "longer(int a, *, int b=0) -> ()"),
        ("preset(int a=1) -> ()", "preset(int a=2) -> ()"),
        ("gone.dim() -> ()", "gone.dims() -> ()"),
        ("novel() -> ()", "novel(Future x) -> ()"),
    ]
    entries = "".join(f"- func: {ours}\n  op_api: v2.10\n" for ours, _ in pairs)
    write_ops(f"official:\n{entries}custom: [{{func: own() -> (), op_api: all_version}}]")
    Path("pt.yaml").write_text("".join(f"- func: {theirs}\n" for _, theirs in pairs))
    assert_findings(
        lint("--native-functions", "pt.yaml"),
        [
            (
                "ops.yaml:5:15: warning",
                "takes 'int a' where PyTorch takes 'SymInt b'; see pt.yaml:2",
            ),
            ("ops.yaml:7:22: error", "'int b' where PyTorch takes 'float b'"),
            ("ops.yaml:9:9: error", "nothing more where PyTorch takes keyword-only 'int b=0'"),
            ("ops.yaml:11:16: error", "'int a=2'"),
            ("ops.yaml:13:9: error", "did you mean 'gone.dims'?"),
            ("pt.yaml:7:9: error", "not compared"),
        ],
    )
    assert_findings(lint("--native-functions", "pt.yaml", "--torch-version", "2.7"), [])


KERNELS = r"""
// namespace op_api { void commented() {} }  ÿ
namespace op_api {
using namespace at;
namespace {
const char* text = "} void quoted() {"; auto raw = R"x( "} )x"; char brace = '}'; int n = 1'0;
void hidden() {}
}
void declared();
void over(
    const Tensor& self, std::array<bool, 2> mask) { called(); if (n) { } }
#if NEW
void branched(int64_t x) {
#else
void branched(int64_t x, int64_t y) {
#endif
}
#define OPEN { \
  {
void aliased(my_size x) noexcept {}
void mispelt(void) {}
}
void acl_op::qualified() {}
"""


def test_kernels_declared_but_never_defined(lint):
    missing = ["commented()", "quoted()", "hidden()", "declared()", "called()", "misspelt()"]
    missing.append("over.other(Tensor self, int n)")
    defined = ["over(Tensor self, bool[2] mask)", "branched(int x, int y)", "aliased(int x)"]
    write_ops(
        "custom:\n"
        + "".join(f"- func: {text} -> ()\n  op_api: v2.7\n" for text in missing + defined)
        + "- {func: qualified() -> (), acl_op: v2.7, sparse: v2.10}\n"
        + "- {func: made() -> (), op_api: v2.7, dvm: v2.7, gen_opapi: {exec: A}}\n"
    )
    Path("src/deep").mkdir(parents=True)
    Path("src/deep/kernels.cpp").write_text(KERNELS, encoding="latin-1")
    Path("src/StructKernelNpuOpApi_0.cpp").write_text("void op_api::declared() {}")
    result = lint("--sources", "src")
    assert result.status == 1
    assert re.findall(r"error: (\S+) is declared for '(.*?)'", result.out) == [
        *((f"op_api::{re.match('[a-z]+', text)[0]}", text.partition("(")[0]) for text in missing),
        ("sparse::qualified_sparse", "qualified"),
        ("lazy_fusion::made", "made"),
    ]
    assert "is 'mispelt' meant to be it?" in result.out


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("Tensor f(Tensor const& a, c10::ArrayRef<Tensor> b, const long n)", None),
        ("API ::at::Tensor f(const at::Tensor&, MyList b, int64_t n = 1 + 2)", None),
        ("Tensor f(const Tensor& a, const ITensorListRef& b, int64_t n)", "'at::TensorList b'"),
        ("Tensor f(Tensor& a, MyList b, int64_t n)", "'const at::Tensor & a', but"),
        ("Tensor f(const Tensor& a, TensorList b, int)", "src/k.cpp:3 has 'int'"),
        ("Tensor& f(const Tensor& a, TensorList b, int64_t n)", "the return type 'at::Tensor'"),
    ],
)
def test_a_kernels_signature_is_compared(lint, head, message):
    write_ops('custom: [{func: "f(Tensor a, Tensor[] b, int n) -> Tensor", op_api: v2.7}]')
    Path("src").mkdir()
    Path("src/k.cpp").write_text(f"namespace op_api {{\n\n{head}\n{{}}\n}}")
    result = lint("--sources", "src")
    assert (result.status, len(result.out.splitlines())) == ((1, 1) if message else (0, 0))
    assert (message or "") in result.out


def test_damaged_sources_are_read(tmp_path):
    for text in mutants(KERNELS):
        (tmp_path / "k.cpp").write_text(text, encoding="utf-8")
        for definitions in find_definitions([tmp_path]).values():
            assert all(0 < item.location.line < 40 for item in definitions)


@pytest.mark.parametrize(
    ("keys", "place", "message"),
    [
        ("device_check: NoChek", "5:17: error", "did you mean 'NoCheck'?"),
        ("tags: {a: b}", "5:9: error", "expected a tag"),
        ("tags: [core, pointwize]", "5:16: error", "did you mean 'pointwise'?"),
        ("dispatch: CPU", "5:13: error", "expected a mapping of dispatch keys"),
        ("dispatch: {CPU: }", "5:19: error", "expected the kernel's C++ name"),
        ("dispatch: {'CPU, CUDAA': k}", "5:20: error", "did you mean 'CUDA'?"),
    ],
)
def test_keys_for_torch_npu_are_checked(lint, keys, place, message):
    write_ops(f"custom:\n- func: f() -> ()\n  op_api: v2.7\n  {keys}\n")
    assert_findings(lint(), [(f"ops.yaml:{place}", message)])


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ('f(str a="x=y") -> ()', "cannot parse a default that holds"),
        ("f(Tensor(in!) a) -> ()", "one small letter"),
        ("f_like(Tensor a) -> Tensor", "CompositeExplicitAutograd: f_like"),
    ],
)
def test_schemas_that_torchgen_refuses_get_a_warning(lint, schema, message):
    write_ops(f"custom:\n- func: {schema}\n  op_api: v2.7\n")
    assert re.fullmatch(rf"ops.yaml:3:\d+: warning: .*{message}.*\n", lint().out)


def slots(node):
    """Every place in a document that holds a value."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


DOCUMENTS = {
    name: load_yaml(DATA / f"{name}.yaml") for name in ("ops", "deprecated", "derivatives")
}
WRONG = [
    None,
    "",
    "x",
    "self",
    "a, ,b",
    "whole",
    "v2.7",
    1,
    True,
    [],
    [None],
    [[]],
    {},
    {"x": None},
]


@settings(max_examples=60)
@given(st.randoms(use_true_random=True))
def test_values_of_the_wrong_shape_get_located_errors(lint, random):
    for name, document in copy.deepcopy(DOCUMENTS).items():
        places = list(slots(document))
        for parent, key in random.sample(places, 1 + len(places) // 40):
            parent[key] = copy.deepcopy(random.choice(WRONG))
        Path(f"{name}.yaml").write_text(yaml.dump(document, Dumper=yaml.CSafeDumper))
    result = lint("--deprecated", "deprecated.yaml", "--derivatives", "derivatives.yaml")
    for line in result.out.splitlines():
        assert re.match(r"\w+\.yaml:\d+:\d+: (error|warning): ", line)
    assert result.status == (": error: " in result.out)


FILTERED = "custom:\n- {func: f() -> (), impl_ns: 'op_api, dvm', sparse: op_api, exposed: true}\n"


def plan_extension(source, diagnostics):
    catalog = read_catalog(source, diagnostics)
    plan = make_plan(catalog, "v2.13", {}, Target(extension=True), diagnostics)
    if plan.operators and not diagnostics.has_errors:
        Renderer(None, plan.target).library_files(plan_library("mine", plan, None, diagnostics))


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (plan_extension, (DATA / "extension_ops.yaml").read_text()),
        (read_derivatives, (DATA / "derivatives.yaml").read_text()),
        (read_deprecations, (DATA / "deprecated.yaml").read_text(encoding="utf-8")),
        (partial(read_filtered, tag="v2.7"), FILTERED),
        (read_native_functions, "- func: f(Tensor a) -> ()\n  tags: core\n"),
    ],
    ids=["operators", "derivatives", "deprecated", "filtered", "native_functions"],
)
def test_damaged_text_gets_a_result_or_located_errors(read, text):
    check_mutants(read, text, 200)


@pytest.mark.parametrize(
    "entry",
    [
        "- {func: g(Tensor x) -> (), gen_opapi: {exec: G}}",
        "- {func: g(Tensor x) -> (), gen_opapi: {exec: G}, acl_op: v2.7}",
        "- {func: g(Tensor x) -> (), exposed: v2.7}",
        "symint: [{func: ff(SymInt n) -> (), op_api: v2.7}]",
    ],
)
def test_generate_drops_nothing(generate, entry):
    write_ops(f"custom:\n- {{func: f(SymInt n) -> (), op_api: v2.7}}\n{entry}")
    result = generate()
    assert (result.status, Path("out").exists()) == (1, False)
    assert result.err.startswith("ops.yaml:4:")
