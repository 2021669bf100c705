"""op-plugin's real operator list, against facts read from its own generator's output."""

import json
import re
from pathlib import Path

import pytest

from . import readback
from .support import corpus_inputs, load_yaml, read_table, snapshot, write_schemas


@pytest.fixture(params=["2.7", "2.13"])
def table(request, codegen, corpus):
    """Generates for one version, and gives a reader of that version's tables."""
    flags = ["--torch-version", request.param, "--output-dir", "out"]
    assert codegen("generate", *corpus_inputs(corpus), *flags).status == 0
    return lambda name: read_table(corpus / f"codegen/{name}_v{request.param}.tsv")


def filtered_entries():
    document = load_yaml("out/op_plugin_functions.yaml")
    return [(name, entry) for name in ("official", "custom", "quant") for entry in document[name]]


def declared_by_operator(rows):
    names = [row["operator"] for row in rows if row["route"] != "skipped"]
    return dict(zip(names, readback.declarations("out/OpApiInterface.h"), strict=True))


def test_operators(table):
    rows = table("ops")
    declared = declared_by_operator(rows)
    defined = {item.head: item for item in readback.definitions("out", "OpInterface")}
    for row, (section, entry) in zip(rows, filtered_entries(), strict=True):
        name = entry["func"].partition("(")[0]
        facts = {"section": section, "operator": name, "route": "skipped"}
        facts["exposed"] = "yes" if entry.get("exposed") else ""
        if function := declared.get(name):
            returns, cpp_name, parameters = function.head
            facts |= {"cpp_name": cpp_name, "return_type": returns, "route": "none"}
            facts["parameters"] = function.parameters
            if dispatcher := defined.pop(function.head, None):
                facts |= readback.dispatcher_facts(dispatcher.body)
            if "sparse" in entry:
                sparse = defined.pop((returns, f"{cpp_name}_sparse", parameters))
                facts["sparse"] = re.search(r"return sparse::(\w+)", sparse.body)[1]
        assert {column: facts.get(column) or "-" for column in row} == row
    assert not defined
    assert readback.declarations("out/AclOpsInterface.h") == list(declared.values())
    sparse = readback.declarations("out/SparseOpsInterface.h")
    assert set(readback.declarations("out/OpInterface.h")) == {*declared.values(), *sparse}


def test_adapters(table):
    declared = declared_by_operator(table("ops"))
    defined = {item.head: item for item in readback.definitions("out", "StructKernelNpuOpApi")}
    for row in table("structured"):
        function = defined.pop(declared[row.pop("operator")].head)
        facts = readback.adapter_facts(function.body)
        facts["cpp_name"] = function.name
        facts["shard"] = re.search(r"\d+", function.file)[0]
        suffix = re.search(r"(_out|_|)(_symint)?$", function.name)[1]
        mutates = re.search(r"(?<!const )at::Tensor & (?!self\b)", function.parameters)
        facts["kind"] = {"_out": "out", "_": "inplace"}.get(suffix) or (
            "mutable" if mutates else "functional"
        )
        expected = {
            column: json.loads(text) if text[0] in "[{" else text for column, text in row.items()
        }
        assert {column: facts.get(column) or "-" for column in row} == expected
    assert not defined


def test_derivatives(table):
    found = [
        {"operator": entry["name"].partition("(")[0], "keys": "|".join(list(entry)[1:])}
        for entry in load_yaml("out/derivatives.yaml")
    ]
    assert found == table("derivatives")


def test_schema_cases(generate, corpus):
    corrections = {
        "c10::optional<const at::ITensorListRef &>": "c10::optional<at::TensorList>",
        "{True,False}": "{true,false}",
    }
    for row in read_table(corpus / "codegen/schema_cases.tsv"):
        write_schemas(row["schema"], **({} if row["options"] == "-" else {row["options"]: True}))
        result = generate("--unsharded")
        accepted = row["accepted"] == "yes" or row["note"].startswith("limit:")
        assert result.status == (0 if accepted else 1), row
        if not accepted:
            assert re.match(r"ops\.yaml:3:\d+: error: ", result.err), row
        elif row["accepted"] == "yes":
            parameters = row["parameters"].removeprefix("-")
            for wrong, right in corrections.items():
                parameters = parameters.replace(wrong, right)
            expected = readback.Function(row["return_type"], row["cpp_name"], parameters)
            assert readback.declarations("out/OpApiInterface.h") == [expected]


def test_lint_finds_only_warnings(codegen, corpus):
    assert codegen("lint", *corpus_inputs(corpus)).status == 0
    result = codegen("lint", *corpus_inputs(corpus), "--torch-version", "2.7.1")
    assert re.findall(r"deprecated.yaml:\d+:\d+: warning: '(.*?)'", result.out) == [
        "npu_transpose_trans_contiguous.out",
        "npu_indexing_trans_contiguous.out",
    ]


def test_editing_one_operator_rewrites_only_its_files(generate, corpus):
    text = (corpus / "codegen/op_plugin_functions.yaml").read_text(encoding="utf-8")
    Path("ops.yaml").write_text(text, encoding="utf-8")
    generate()
    before = snapshot("out")
    Path("ops.yaml").write_text(text.replace("aclnnAbs,", "aclnnAbsV2,"), encoding="utf-8")
    result = generate()
    after = snapshot("out")
    changed = {name for name in after if after[name] != before[name]}
    assert changed == {name for name in after if b"aclnnAbsV2" in after[name]}
    assert f"files: {len(changed)} written" in result.err
    assert len(changed) == 3
