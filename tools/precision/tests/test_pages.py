from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .samples import (
    NO,
    PART,
    YES,
    csv_table,
    grid_table,
    list_table,
    own_yaml,
    page,
    simple_table,
    write,
)

SHAPES = [list_table, csv_table, simple_table, grid_table]
TEMPLATE = """\
.. datatemplate:yaml:: {}

    .. list-table::

    {{% for each in data.data_types %}}
        * - {{{{ each.type }}}}
    {{% endfor %}}

"""


@settings(max_examples=25)
@given(
    shape=st.sampled_from(SHAPES),
    marks=st.dictionaries(
        st.sampled_from(["int8", "int64", "float16", "bfloat16", "float64"]),
        st.sampled_from([(YES, "full"), (PART, "partial"), (NO, "unsupported"), ("Yes", "full")]),
        min_size=1,
    ),
    amd_first=st.booleans(),
    indent=st.sampled_from(["", "   "]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_any_table_gives_its_amd_column_and_lines(check, shape, marks, amd_first, indent, newline):
    rows = [("Type", "AMD", "CUDA"), *((f"``{t}``", mark, NO) for t, (mark, _) in marks.items())]
    rows = rows if amd_first else [(name, cuda, amd) for name, amd, cuda in rows]
    lines = ["Intro\f text.", "", *(indent + line for line in shape(*rows).split("\n"))]
    result = check(newline.join(lines))
    assert result.says == {name: level for name, (_, level) in marks.items()}
    assert all(f"``{name}``" in lines[line - 1] for name, line in result.column("line").items())


FRAGMENTS = [
    *list_table(("Type", "Support"), ("half", YES)).split("\n"),
    *csv_table(("Ti / To", "Backend"), ("f16 / f32", "HIP")).split("\n"),
    *grid_table(("Input", "Output"), ("f16", "f32")).split("\n"),
    *("* ``int8``: yes", "*", "  ", "Title", "=====", ".. note::", ".. |a| replace:: |a|", "|a|"),
    *(".. code:: c", "   enum {", "``half`` is supported", ".. datatemplate:yaml::", "::"),
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5).filter(str.isprintable)))
def test_broken_markup_is_never_clean_and_never_crashes(check, lines):
    assert check("\n".join(lines), {"float64": YES}).status in (1, 3)


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        (":code:`_Float16` [#]_", "float16"),
        (":cpp:type:`ck::bhalf_t`", "bfloat16"),
        (":ref:`FP64 <doubles>`", "float64"),
        ("**TF32**\\ :sup:`1`", "tensorfloat32"),
        ("HIP_R_8F_E5M2_FNUZ", "float8 (E5M2)"),
        ("__hip_fp8_e4m3 / __hip_fp8_e4m3_fnuz", "float8 (E4M3)"),
        ("float4 (E2M1)", "float4"),
        ("bfloat6", "float6 (E3M2)"),
        ("half (16-bit, IEEE)", "float16"),
        ("rocblas_datatype_bf16_r", "bfloat16"),
        ("rocsparse_datatype_f64_c", "cfloat64"),
        ("rocblas_float_complex", "cfloat32"),
        ("std::complex<double>", "cfloat64"),
        ("hipblasLtBfloat16", "bfloat16"),
        ("HIP_R_8U", "uint8"),
        ("unsigned int", "uint32"),
        ("Single precision", "float32"),
    ],
)
def test_spellings(check, spelling, expected):
    assert check(page({spelling: YES})).says == {expected: "full"}


@pytest.mark.parametrize("name", ["posit16", "float8 (E8M0)", "long double", "chart"])
def test_an_unknown_name_is_reported(check, name):
    result = check(page({"float": YES, name: YES}), {"float32": YES})
    assert result.column("verdict") == {"float32": "match", name: "unmapped"}
    assert result.status == 3


def test_a_list_of_mostly_unknown_names_is_not_dropped(check):
    result = check("Supported data types:\n\n* float\n* posit8\n* posit16\n")
    assert list(result.says) == ["float32", "posit16", "posit8"]


@pytest.mark.parametrize("caption", ["Support status", "Data and index types"])
def test_a_passing_word_does_not_hide_a_table(check, caption):
    source = list_table(("Type", "Support"), ("half", YES), caption=caption)
    assert check(source).says == {"float16": "full"}


def test_random_number_libraries_have_their_own_aliases(check):
    source = "Output types\n============\n\n" + page({"unsigned char": YES, "float4": YES})
    assert check(source, tag="rocrand").says == {"int8": "output_only"}
    assert check(source).says == {"float4": "output_only", "uint8": "output_only"}


def test_a_table_without_marks_lists_types(check):
    result = check(
        list_table(
            ("Type prefix", "C++ type", "Signed"), ("s", "float", "Yes"), ("u", "uint8_t", "No")
        )
        + list_table(("Icon", "Definition"), (YES, "Full support"))
        + list_table(("Generator", "Support"), ("XORWOW", YES))
        + list_table(("Parameter", "Type"), ("count", "int"))
        + list_table(("Type", "Support"), ("int64_t", YES), caption="Index types")
        + "The compute modes follow:\n\n"
        + list_table(("Mode", "Description"), ("HIPBLAS_COMPUTE_32F_FAST_TF32", "Faster"))
    )
    assert result.says == {"float32": "listed", "uint8": "listed", "tensorfloat32": "compute_only"}


def test_tables_about_nvidia_are_not_evidence(check):
    tab = "".join(f"      {line}\n" for line in page({"int8": YES}).split("\n"))
    result = check(
        list_table(("Type", "Thrust support", "rocThrust support"), ("half", YES, PART))
        + list_table(("Type", "cuRAND support"), ("double", YES))
        + f".. tab-set::\n\n   .. tab-item:: NVIDIA\n      :sync: n\n\n{tab}"
    )
    assert result.says == {"float16": "partial"}


def test_a_matrix_of_functions_is_joined_across_tables(check):
    head = ("Function", "half", "float", "int8", "quad")
    first = list_table(head, ("dot", YES, YES, NO, YES), ("her", "NA", "NA", "NA", "NA"))
    result = check(first + list_table(head[:3], ("gemv", NO, f"{YES} [#]_")))
    assert result.says == {
        "int8": "unsupported",
        "float16": "partial",
        "float32": "full",
        "quad": "full",
    }
    assert result.column("line")["float16"] == 5
    assert result.column("verdict")["quad"] == "unmapped"


def test_input_and_output_columns(check):
    rows = [("fp8", YES, NO), ("int32", NO, YES), ("half", YES, YES)]
    expected = {"float8 (E4M3)": "input_only", "int32": "output_only", "float16": "full"}
    assert check(list_table(("Type", "Input", "Output"), *rows)).says == expected
    assert check(page({name: f"{takes}/{gives}" for name, takes, gives in rows})).says == expected


def test_combinations_in_merged_cells(check):
    result = check(r"""Supported data types:

* i8: a byte
* f64 = twice as wide

+--------+-------------------+--------+
| API    | Ti / To / Tc      | Target |
+========+===================+========+
| Integers and floats                 |
+--------+-------------------+--------+
| Matmul | i8 / i32 / f64    | gfx90a |
|        +-------------------+        |
|        | f16 / f16** / \-  |        |
+--------+                   +--------+
| Reduce |                   | gfx950 |
+--------+-------------------+--------+
""")
    assert result.says == {
        "int8": "input_only",
        "int32": "output_only",
        "float16": "listed",
        "float64": "compute_only",
    }
    assert result.column("line") == {"int8": 11, "int32": 11, "float16": 13, "float64": 11}
    assert "add" not in result.column("action").values()


def test_combinations_by_backend(check):
    result = check(
        csv_table(
            ("Input A/B", "Input C", "Output D", "Compute type", "Backend"),
            ("HIP_R_8I", "HIP_R_32I", "HIP_R_32I", "HIPSPARSELT_COMPUTE_32F", "HIP / CUDA"),
            ("HIP_R_64F", "HIP_R_8I", "HIP_R_8I", "HIPSPARSELT_COMPUTE_TF32", "CUDA"),
        )
    )
    assert result.says == {"int8": "input_only", "int32": "output_only", "float32": "compute_only"}


def test_an_enum_with_a_sentence_and_bullets(check):
    result = check("""Datatypes
=========

.. code-block:: cpp
   :linenos:

   typedef enum { miopenHalf, miopenFloat, miopenInt8,
                  miopenDouble } miopenDataType_t;
   typedef enum { miopenIndexUint8, miopenIndexUint16 } miopenIndexType_t;

Every layer is different. Only ``miopenFloat``
and ``miopenHalf`` are fully supported.

* ``miopenFloat``: four bytes
* ``miopenInt8``: one byte, summed in ``int32``
""")
    levels = {"int8": "partial", "float16": "full", "float32": "full", "float64": "partial"}
    assert result.says == levels
    assert result.column("line") == {"int8": 15, "float16": 12, "float32": 11, "float64": 8}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It takes these types on ROCm and CUDA:\n\n* ``int8``", "listed"),
        ("These types are not supported:\n\n* int8", "unsupported"),
        ("Types:\n\n* int8: partial support", "partial"),
        ("It also supports ``int8``.", "listed"),
        ("The supported types are INT8.", "listed"),
        ("``int8`` is only partially supported.", "partial"),
        ("``int8`` is not fully supported.", "partial"),
        ("``int8`` is not supported on ROCm or CUDA.", "unsupported"),
        ("It doesn't support ``int8``.", "unsupported"),
        ("It does not yet support int8.", "unsupported"),
        ("The NVIDIA back end supports ``int8``.", None),
        ("``int8`` is not supported with ``device_scan``.", None),
        ("On gfx908, ``int8`` is not supported.", None),
        ("Pass an ``int8`` to get support.", None),
        (".. doxygentypedef:: hipfftReal", None),
        (".. ``int8`` is supported, says a comment", None),
    ],
)
def test_prose(check, text, expected):
    assert check(text).says.get("int8") == expected


def test_substituted_marks(check):
    source = ".. |yes| unicode:: U+2705\n.. |no| replace:: ❌\n\n"
    result = check(source + page({"half": "|yes|", "int8": "|no|"}))
    assert result.says == {"float16": "full", "int8": "unsupported"}


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (list_table(("Type", "Support"), ("int8",)), "page.rst:9: a table cannot be read"),
        ("+---+\n| int8 |\n+---+\n", "a table cannot be read"),
        (page({"int8": "soon"}), "'soon' is not a known level"),
        (".. flat-table::\n\n   * - int8\n", "'flat-table'"),
    ],
)
def test_what_cannot_be_read_makes_the_audit_incomplete(check, broken, words):
    result = check(page({"float": YES}) + broken, {"float32": YES})
    assert result.status == 3
    assert words in result.gaps[0]


@pytest.mark.parametrize("text", ["a" * (2 << 20) + "a", "a,\n" * 30_001], ids=["size", "parts"])
def test_a_huge_page_is_refused(check, text):
    assert check(text).err.startswith("page.rst: error: a page may have")


def test_deep_nesting_is_refused(check):
    result = check("* " * 3000 + "int8")
    assert (result.status, result.err) == (1, "page.rst: error: the page is nested too deeply\n")


@pytest.mark.parametrize(
    "directive",
    [
        ".. include:: secret.rst",
        ".. note::\n\n   .. include:: secret.rst",
        ".. |x| include:: secret.rst\n\n|x|",
        ".. csv-table::\n   :file: secret.csv",
        ".. csv-table::\n   :url: {url}/secret.csv",
        ".. raw:: html\n   :url: {url}/secret.csv",
        ".. literalinclude:: secret.rst",
    ],
)
def test_a_page_cannot_open_a_file_or_an_address(check, github, directive):
    write("secret.rst", page({"int64": YES}))
    write("secret.csv", f"Type,Support\nint64,{YES}\n")
    result = check(page({"float": YES}) + directive.format(url=github.url), {"float32": YES})
    assert result.says == {"float32": "full"}
    assert github.requests == []
    assert bool(result.gaps) == (not directive.startswith((".. raw", ".. literal")))


@pytest.mark.parametrize("path", ["/data/own.yaml", "../data/own.yaml", "data/own.yaml"])
def test_a_page_may_use_a_yaml_file_of_its_docs_folder(check, path):
    write("docs/data/own.yaml", own_yaml("rocprim", {"float4 (E2M1)": "Input only"}))
    result = check(TEMPLATE.format(path), {"float4": "Input only"}, name="docs/api/page.rst")
    assert (result.status, result.column("file")) == (0, {"float4": "docs/data/own.yaml"})


@pytest.mark.parametrize(
    "path",
    ["/../own.yaml", "../../own.yaml", "/{here}/own.yaml", "/link.yaml", "/own.txt", "/no.yaml"],
)
def test_a_page_may_use_no_other_file(check, tmp_path, path):
    for name in ("own.yaml", "docs/own.txt"):
        write(name, own_yaml("rocprim", {"int8": YES}))
    Path("docs/link.yaml").symlink_to(tmp_path / "own.yaml")
    result = check(
        TEMPLATE.format(path.format(here=tmp_path)), {"int8": YES}, name="docs/a/page.rst"
    )
    assert (result.status, result.says) == (3, {"int8": "no_evidence"})
    assert "docs folder" in result.gaps[0]


def test_two_yaml_files_that_agree_do_not_hide_their_page(check):
    types = {"int32": "Output only", "float16": YES}
    write("docs/own.yaml", own_yaml("rocprim", {**types, "int8": YES}))
    source = TEMPLATE.format("/own.yaml") + page({"int32": PART, "half": NO, "int8": NO})
    result = check(source, types, name="docs/page.rst")
    assert [(row["verdict"], row["action"]) for row in result.rows] == [
        ("missing_in_yaml", "review"),
        ("match", "none"),
        ("contradiction", "review"),
    ]
