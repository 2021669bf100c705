import json
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from ...common.tests.plugin import run_command
from ..cli import main
from .samples import NO, PART, YES, apply_patch, central, findings, own_yaml, page, write

FLAGS = ("check", "--library", "rocprim", "--source", "page.rst", "--yaml", "table.yaml")
PAGE = page({"int8": YES, "half": PART, "double": YES, "int16": NO, "bool": YES})
AGREED = {"int8": YES, "float16": PART, "float64": YES}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({}, {}),
        ({"float16": "⚠"}, {}),
        ({"int16": NO}, {}),
        ({"int8": None}, {"int8": "missing_in_yaml"}),
        ({"int8": PART}, {"int8": "level_mismatch"}),
        ({"int8": NO}, {"int8": "level_mismatch"}),
        ({"float16": "Input only"}, {"float16": "level_mismatch"}),
        ({"int16": YES}, {"int16": "contradiction"}),
        ({"float4": YES}, {"float4": "yaml_only"}),
    ],
)
def test_an_edit_of_the_yaml_gives_exactly_its_finding(check, edit, expected):
    result = check(PAGE, {name: level for name, level in {**AGREED, **edit}.items() if level})
    assert findings(result.rows) == expected
    assert result.status == (1 if expected else 0)


def test_findings_quote_and_link_their_line(check):
    rows = {row["type"]: row for row in check(PAGE, {**AGREED, "int8": PART, "int64": YES}).rows}
    assert [rows["int8"][key] for key in ("line", "quote", "url", "yaml_says")] == [
        6,
        "* - int8",
        "page.rst#L6",
        PART,
    ]
    assert [rows["int64"][key] for key in ("line", "quote", "url")] == [
        None,
        '- type: "int64"',
        "table.yaml#L14",
    ]


@pytest.mark.parametrize("types", [AGREED, {}])
@pytest.mark.parametrize("output_format", ["table", "markdown", "json"])
def test_no_evidence_is_never_clean(check, precision, types, output_format):
    check("See another page.", types)
    result = precision(*FLAGS, "--format", output_format)
    assert result.status == 3
    assert "no_evidence" in result.out
    assert "clean" not in result.out + result.err


def test_a_page_can_be_checked_against_the_library_s_own_yaml(report):
    write("page.rst", page({"int32": PART, "complex": YES}))
    write("table.yaml", own_yaml("rocprim", {"int32": "Output only"}))
    assert findings(report(*FLAGS).rows) == {"cfloat32": "missing_in_yaml"}


def test_a_source_s_text_stays_text(check, precision):
    name = "x<b>|[a](b)\x1b"
    check(page({"int8": YES, f"``{name}``": YES}))
    markdown = precision(*FLAGS, "--format", "markdown").out
    html = MarkdownIt().enable("table").render(markdown)
    assert "<td>x&lt;b&gt;|[a](b)\\x1b</td>" in html
    assert '<a href="page.rst#L6">page.rst:6</a>: <code>* - int8</code>' in html
    assert "<b>" not in html
    assert "\x1b" not in precision(*FLAGS).out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_standard_input_and_encodings(precision, encoding):
    write("table.yaml", central({"rocprim": AGREED}).encode(encoding))
    assert precision(*FLAGS, "--source", "-", stdin=PAGE.encode(encoding)).status == 0


def test_output_does_not_depend_on_hash_seed_or_locale(check, precision):
    check(PAGE, {"int16": YES, "float4": YES})
    environment = {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONUTF8": "0"}
    flags = (*FLAGS, "--format", "markdown")
    assert run_command(main, *flags, env=environment) == precision(*flags)


def test_every_error_of_a_table_is_located(precision):
    write("page.rst", PAGE)
    table = central({"rocprim": {"int8": "Ouput only", "int16": YES, "int32": YES}, "../x": {}})
    write("table.yaml", table.replace("int32", "int16"))
    result = precision(*FLAGS)
    assert result.status == 1
    assert result.err.splitlines() == [
        "table.yaml:9:22: error: unknown support level 'Ouput only'; did you mean 'Output only'?",
        "table.yaml:12:19: error: repeated type 'int16' (first on line 10)",
        "table.yaml:15:14: error: the tag '../x' may hold only letters, digits and '-_.'",
    ]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--library", "rocPRIM"), 2, "did you mean 'rocprim'"),
        (("--source", "none.rst"), 1, "none.rst: error: cannot read it"),
        (("--yaml", "other.yaml", "--library", "hipcub", "--source", "page.rst", "x"), 2, "folder"),
        (("--source", "other.yaml"), 1, "describes hipcub, not rocprim"),
        (("--patch", "--format", "json"), 2, "leave out --format"),
    ],
)
def test_mistakes(check, precision, flags, status, words):
    check(PAGE)
    write("other.yaml", own_yaml("hipcub", AGREED))
    result = precision(*FLAGS, *flags)
    assert (result.status, result.out) == (status, "")
    assert words in result.err


def exceptions(*entries):
    records = [dict(zip(("library", "type", "reason"), entry, strict=False)) for entry in entries]
    return "--exceptions", write(
        "ok.yaml", yaml.safe_dump({"format_version": 1, "exceptions": records})
    )


def test_an_exception_accepts_a_difference_and_keeps_it_out_of_the_patch(check, precision):
    flags = exceptions(("rocprim", "double", "slow"), ("hipcub", "int8", "not checked now"))
    result = check(PAGE, {"int8": YES, "float16": PART}, *flags)
    assert result.status == 0
    assert [result.column(key)["float64"] for key in ("action", "reason")] == ["accepted", "slow"]
    assert precision(*FLAGS, *flags, "--patch").out == ""


def test_a_stale_exception_is_reported_only_when_the_source_was_read(check):
    flags = exceptions(("rocprim", "int64", "was wrong once"))
    result = check(PAGE, AGREED, *flags)
    assert result.status == 1
    assert "ok.yaml:2:3: warning: stale exception" in result.err
    assert "stale" not in check("Nothing.", AGREED, *flags).err


def test_an_exception_needs_a_reason_and_a_known_library(check):
    err = check(PAGE, AGREED, *exceptions(("rocprm", "int8"))).err
    assert "'reason' is missing" in err
    assert "did you mean 'rocprim'" in err


def test_a_config_file_adds_types_and_aliases(check):
    config = """format_version: 1
types: [int4]
aliases: {pk_i4: int4, handle: []}
libraries: {rocprim: {aliases: {real_t: double}}}
"""
    source = page({"ck::pk_i4_t": YES, "real_t": YES, "handle": YES})
    result = check(source, {"float64": YES}, "--config", write("more.yaml", config))
    assert result.column("verdict") == {"float64": "match", "int4": "missing_in_yaml"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("format_version: 2", "1:17: error: format_version 2 is newer"),
        ("aliases: {x: flaot16}", "did you mean 'float16'"),
        ("libraries: {rocprm: {}}", "needs 'sources'; did you mean 'rocprim'"),
        ("table: [{repository: a/b, path: ../x}]", "'path' must lead from"),
        ("table: [{repository: a/b, path: x, since: soon}]", "expected a ROCm version"),
    ],
)
def test_a_bad_config_file(check, config, words):
    result = check(PAGE, AGREED, "--config", write("more.yaml", config))
    assert result.status == 1
    assert words in result.err


def test_a_patch_only_adds_lines_in_order_and_keeps_comments(check, precision):
    check(PAGE)
    middle = "# Why partial.\n- type: 'float16'  # note\n  support: ⚠️\n"
    write("table.yaml", f"tag: rocprim\ndata_types:\n{middle}\n# The end.\nname: x\n")
    apply_patch(precision(*FLAGS, "--patch").out)
    assert Path("table.yaml").read_text(encoding="utf-8") == (
        f"tag: rocprim\ndata_types:\n- type: 'int8'\n  support: ✅\n{middle}"
        "- type: 'float64'\n  support: ✅\n\n# The end.\nname: x\n"
    )


LAYOUTS = {
    "usual": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "dash alone": lambda text: text.replace("- type", "-\n            type"),
    "dumped": lambda text: yaml.safe_dump(yaml.safe_load(text)),
    "flow entries": lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=None),
    "empty list": lambda text: yaml.safe_dump(yaml.safe_load(text)).replace("null", "[]"),
    "json": lambda text: json.dumps(yaml.safe_load(text)).replace("null", "[]"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("types", [{}, {"int16": YES}])
def test_a_patch_clears_the_safe_findings_and_no_others(precision, report, layout, types):
    write("page.rst", PAGE)
    write("table.yaml", LAYOUTS[layout](central({"hipcub": AGREED, "rocprim": types})))
    result = precision(*FLAGS, "--patch")
    assert result.status == 1
    apply_patch(result.out)
    assert findings(report(*FLAGS).rows) == dict.fromkeys(types, "contradiction")
    text = Path("table.yaml").read_bytes()
    assert text.count(b"\r\n") in (0, text.count(b"\n"))


def test_a_list_shared_with_another_library_is_left_to_a_person(precision):
    write("page.rst", PAGE)
    table = central({"hipcub": {"int8": YES}, "rocprim": {}})
    write("table.yaml", table.replace("data_types:", "data_types: &both", 1).rstrip() + " *both\n")
    result = precision(*FLAGS, "--patch")
    assert (result.status, result.out) == (1, "")
    assert "add float64 to rocprim by hand" in result.err


def test_matrix(report, precision):
    old = write("old.yaml", central({"b": {"float16": PART, "int8": YES}, "a": {"int8": YES}}))
    new = write("new.yaml", central({"b": {"float16": YES, "int8": YES, "float4 (E2M1)": YES}}))
    assert report("matrix", old).rows == [
        {"library": "b", "int8": YES, "float16": PART},
        {"library": "a", "int8": YES, "float16": None},
    ]
    assert [tuple(row.values()) for row in report("matrix", old, new).rows] == [
        ("a", "int8", "removed", YES, None),
        ("b", "float4", "added", None, YES),
        ("b", "float16", "changed", PART, YES),
    ]
    assert precision("matrix", old, "--format", "markdown").out.splitlines()[1:] == [
        "| --- | --- | --- |",
        "| b | ✅ | ⚠️ |",
        "| a | ✅ | - |",
    ]


def test_a_table_past_the_limit_is_refused(precision):
    result = precision("matrix", "-", stdin=central({"rocprim": {}}) + "#" * (32 << 20))
    assert (result.status, result.out) == (1, "")
    assert result.err == "<stdin>: error: a precision table may have 32 MiB at most\n"
