"""Generated C++, type-checked against ATen and torch_npu, and PyTorch's own schemas."""

import re
from pathlib import Path

import pytest
import yaml

from ...common.schema.parser import parse_schema
from ...common.schema.rules import CONSTANTS
from .spellings import PARAMETERS, RETURNS
from .support import FIXTURE, load_yaml, registrable_fixture, write_schemas


def test_every_type_and_default_compiles(generate, check_syntax):
    arguments = [text for text, *_ in PARAMETERS if "Dimname" not in text]
    arguments += [f"{base} x={name}" for base, names in CONSTANTS.items() for name in names]
    schemas = [f"takes{index}({text}) -> ()" for index, text in enumerate(arguments)]
    schemas += [f"gives{index}() -> {text}" for index, (text, _) in enumerate(RETURNS)]
    schemas += ["some(Tensor x) -> ()", "some.dims(Tensor x, int[]? dim=None) -> ()"]
    entries = [{"func": schema, "op_api": "v2.7", "acl_op": "v2.7"} for schema in schemas]
    marked = [entry | {"func": f"sym_{entry['func']}"} for entry in entries if "Sym" in str(entry)]
    document = {"all_version": ["v2.7"], "custom": entries + marked, "symint": marked}
    Path("ops.yaml").write_text(yaml.safe_dump(document))
    assert generate("--op-plugin-tree").status == 0
    check_syntax(Path("out").rglob("*.cpp"))


# The two size helpers that the fixture's expressions call.
HELPERS = """
namespace op_infer {
at::IntArrayRef counted_size(const at::Tensor&);
at::IntArrayRef larger_size(const at::Tensor&, const at::Tensor&);
}
"""


@pytest.mark.parametrize("mode", [[], ["--extension", "--register", "mine"]])
def test_every_route_and_adapter_step_compiles(codegen, check_syntax, mode):
    flags = ["--torch-version", "2.13", "--output-dir", "out", "--op-plugin-tree", "--unsharded"]
    assert (
        codegen("generate", *(registrable_fixture() if mode else FIXTURE), *flags, *mode).status
        == 0
    )
    Path("helpers.h").write_text(f"#include <ATen/core/Tensor.h>\n{HELPERS}")
    # Adapters first, so that they cannot lean on what the dispatchers include.
    sources = sorted(Path("out").rglob("*.cpp"), key=lambda path: "opapi" not in path.parts)
    check_syntax(["helpers.h", *sources])


def test_all_of_pytorch_is_accepted(native_functions, codegen):
    texts = [entry["func"] for entry in load_yaml(native_functions)]
    assert len(texts) > 2000
    for text in texts:
        single_return = re.sub(r"-> \((\w[^,]*)\)$", r"-> \1", text)
        assert str(parse_schema(text)).replace(" ", "") == single_return.replace(" ", "")
    write_schemas(*texts, symint=True)
    Path("ops.yaml").write_text(Path("ops.yaml").read_text().replace("custom:", "official:"))
    flags = ["--native-functions", native_functions, "--torch-version", "2.10"]
    result = codegen("lint", "--ops", "ops.yaml", *flags)
    assert result.status == 0
    assert all("gets no default in C++" in line for line in result.out.splitlines())
