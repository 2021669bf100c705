import codecs

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ..diagnostics import Diagnostics, Location, ToolError
from ..fields import open_versioned
from ..format_version import check_format_version
from ..text import TextFile, decode, read_text
from ..yaml_input import parse_yaml, to_plain
from .mutation import check_mutants


def load(text):
    diagnostics = Diagnostics()
    node = parse_yaml(TextFile("in.yaml", text), diagnostics)
    diagnostics.raise_errors()
    return node


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_encoding_reads_alike_and_is_written_back(mark, encoding, line_end):
    data = mark + f"größe{line_end}昇腾{line_end}".encode(encoding)
    file = decode(data, "f")
    assert file.text == "größe\n昇腾\n"
    assert file.encode(file.raw) == data


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"a\nb\xe9", "f:2:2: error: byte 0xe9"), ("ab".encode("utf-16-le"), "f:1:2: .*UTF-16")],
)
def test_undecodable_input_is_located(data, message):
    with pytest.raises(ToolError, match=message):
        decode(data, "f")


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(ToolError, match="No such file"):
        read_text(tmp_path / "f")
    (tmp_path / "f").write_bytes(b"x" * 11)
    with pytest.raises(ToolError, match="larger than"):
        read_text(tmp_path / "f", max_bytes=10)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=12,
    )
)
def test_yaml_reads_what_pyyaml_writes(data):
    assert to_plain(load(yaml.safe_dump(data))) == data


def test_yaml_keeps_places_spellings_and_merges():
    root = load("base: &b {x: 1.10, y: 2}\nuse:\n  <<: *b\n  y: 3\n---\n")
    assert to_plain(root.values["use"]) == {"x": 1.1, "y": 3}
    assert root.values["use"].values["x"].text == "1.10"
    assert str(root.values["use"].values["y"].location) == "in.yaml:4:6"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
CHAIN = "a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(200))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2\n", r"in.yaml:2:1: error: repeated key 'a' \(first on line 1\)"),
        ("a: [1\nb: 2\n", "in.yaml:2:2: error: invalid YAML"),
        ("a: 1\n---\nb: 2\n", "second YAML document"),
        ("a: &a [*a]\n", "no finished anchor"),
        ("a: 1\nb: \x01\n", "in.yaml:2: error: invalid YAML"),
        ("a:\n\t- 1\n", "indent with spaces"),
        ("a: 1\nb:\xa02\nc: 3\n", "no-break space"),
        ("a:\xa01\n\n# c\nb: 2\n", r"no-break space \(U\+00A0\) at line 1, column 3"),
        ("- a:\u202f1\n\n  b: 2\n", r"narrow no-break space \(U\+202F\) at line 1"),
        ("a\uff1a1\nb: 2\n", "fullwidth colon"),
        ("```yaml\na: 1\n```\n", "Markdown fence"),
        ("a: !!int x\n", "not a valid int"),
        pytest.param("[" * 200 + "]" * 200, "nested deeper", id="deep"),
        pytest.param(CHAIN, "nested deeper", id="deep aliases"),
        pytest.param(BOMB, "aliases expand", id="wide aliases"),
    ],
)
def test_bad_yaml_is_located(text, message):
    with pytest.raises(ToolError, match=message):
        load(text)


def read_sizes(source, diagnostics):
    top = open_versioned(source, diagnostics, "size", "tiles")
    return top.integer(top.node("size")), top.rows("tiles", "M, N")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "format_version: 2\nnew: 1\n",
            "^f:1:17: error: format_version 2 is newer [^\n]*$",
        ),
        ("format_version: one\n", "f:1:17: error: expected format_version 1, found 'one'"),
        ("size:\xa01\n", r"f:1:1: .*no-break space \(U\+00A0\)"),
        ("size\xa0: 1\n", r"f:1:1: error: unknown key .*no-break space \(U\+00A0\)"),
        (
            "size: x\ntiles: [1x]\n",
            "f:1:7: error: expected .*\nf:2:8: error: 'tiles' takes",
        ),
    ],
)
def test_typed_values_are_located(text, message):
    def read():
        read_sizes(TextFile("f", text), diagnostics := Diagnostics())
        diagnostics.raise_errors()

    with pytest.raises(ToolError, match=message):
        read()


def test_format_version_in_json():
    check_format_version({"format_version": 1.0}, Location("f"))
    for document in ({}, {"format_version": 2}, {"format_version": None}, {"format_version": 0}):
        with pytest.raises(ToolError, match=r"f: error: .*format_version"):
            check_format_version(document, Location("f"), required=True)


def test_damaged_yaml_gives_a_result_or_a_located_error():
    check_mutants(
        read_sizes, "format_version: 1\n<<: &a {size: !!int 4}\ntiles:\n- [1, '2']\n", 2000
    )
