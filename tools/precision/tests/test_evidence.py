"""How much each form of statement proves, and what may be written because of it."""

import pytest

from ...common.tests.mutation import check_mutants
from ..check.compare import compare
from ..check.exceptions import read_exceptions
from ..fetch.manifest import read_manifest
from ..model.catalog import extend, load_catalog
from ..model.support_table import SupportTable, read_meta, read_support_table
from ..readers.source import read_source
from .samples import NO, PART, YES, central, csv_table, grid_table, list_table, manifest, meta, page

E4M3 = "float8 (E4M3)"


@pytest.mark.parametrize(
    "text",
    [
        "The library cannot support fp8.",
        "It can't currently support ``fp8``.",
        "We are unable to support fp8.",
        "It never supports fp8.",
        "There is no support for fp8.",
        "It lacks support for fp8.",
        "No function supports fp8.",
        "It supports neither fp8 nor bf8.",
        "Neither fp8 nor bf8 is supported.",
        "fp8 isn't supported yet.",
        "``fp8`` is not supported by hipCUB on either back end.",
        "fp8 cannot be supported.",
        "fp8 is not implemented.",
        "Support for fp8 is planned.",
        "Support for fp8 was removed.",
        "Support for fp8 is not available.",
        "fp8 support is planned.",
        "fp8 will be supported in a future release.",
        "A later release will support fp8.",
        "We plan to support fp8.",
        "We hope to support fp8 soon.",
        "It has yet to support fp8.",
        "It is impossible to support fp8.",
        "Work is under way to support fp8.",
        "Support for fp8 is pending.",
        "fp8 support is on the roadmap.",
        "Supported: fp16. Not supported: fp8.",
        "It does not accept fp8 inputs.",
        "It supports fp16, but not fp8.",
        "It supports fp16, and fp8 is planned.",
        "It supports all types except fp8.",
        "It supports fp16 and fp8 (planned).",
        "Supported types:\n\n* fp16\n* fp8 (planned)",
        "Supported types:\n\n* fp16\n* fp8: not supported yet",
        "Supported types:\n\n* fp16\n* fp8 is coming soon",
        "These types are planned:\n\n* fp8",
        "Supported types:\n\n* fp16\n* fp8\n\nHowever, fp8 is not supported.",
        "It has these features:\n\n* FP8 transforms (in progress)",
        "* Ongoing development\n\n  * Mixed precision:\n\n    * FP8 input, FP32 accumulate",
        "Add support for mixed precision\n\n* FP8 input/output, FP32 accumulate",
        page({"fp8": "Planned"}),
        page({"fp8": f"{YES} (planned)"}),
        page({"fp8 (planned)": YES}),
        list_table(("Type", "Notes"), ("fp16", "Fast"), ("fp8", "Not supported")),
        list_table(("Type", "Bits"), ("fp8", "8"), caption="Unsupported types"),
    ],
)
def test_a_negation_or_a_plan_is_never_support(check, text):
    result = check(text, {E4M3: YES})
    assert (result.says[E4M3], result.column("verdict")[E4M3]) == ("unsupported", "contradiction")
    assert result.says.get("float16") in (None, "listed")


@pytest.mark.parametrize(
    "text",
    [
        "If your GPU supports fp8, use it.",
        "Devices that support fp8 are faster.",
        "It may support fp8.",
        "It would be nice to support fp8.",
        "To support fp8, a new compiler is needed.",
        "It used to support fp8.",
        "Earlier releases supported fp8.",
        "fp8 was supported until 6.2.",
        "It supports single and double buffering.",
        "It supports half of the operators.",
        "It accepts int64 sizes.",
        "Index data types: int32, int64",
        "The ``scan`` function does not support fp8.",
        "``fp8_e4m3_fnuz`` is not supported.",
        "It supports the 64-bit integer interface.",
        "FP8 is only for E4M3, see Floats stored in 8 bits.",
    ],
)
def test_what_says_nothing_of_the_library(check, text):
    assert check(text).says == {}


@pytest.mark.parametrize(
    "text",
    [
        "Supported data types are half and double.",
        "It supports fp16 and double.",
        "It supports the half and double data types.",
        "It supports half, double, fp16 and single nodes.",
        "The available precisions are half and double.",
        "It accepts FP16 and FP64 inputs.",
        "It provides half and double precision routines.",
        "Data types: FP16, FP64",
        "* Image data types: one (HALF/DOUBLE).",
        list_table(("Data type", "Bits"), ("``torch.half``", "16"), ("``jnp.float64``", "64")),
    ],
)
def test_plain_ways_to_list_types(check, text):
    assert check(text).says == {"float16": "listed", "float64": "listed"}


def test_a_vector_of_four_floats_is_no_four_bit_float(check):
    header = """
        using float4_t = typename vector_type<float, 4>::type;
        typedef struct { float x, y, z, w; } rocx_float4;
        typedef struct { float lanes[8]; } rocx_float8;
        using bf8_t = unsigned _BitInt(8);
    """
    assert check(header, name="types.hpp").says == {"float8 (E5M2)": "listed"}


@pytest.mark.parametrize(
    "text",
    [
        "It supports fp8, more types will be added in the future.",
        "It supports fp8 and does not need a GPU.",
        "It was extended to support fp8.",
        "It supports not only fp16 but also much else. It also supports INT8 and OCP FP8.",
        "It does not need a network, and supports fp8.",
        "These types are supported (more are planned):\n\n* fp8",
        "Support is limited to the following types:\n\n* fp8",
        "Supported types:\n\n* fp8: will be removed in a future release",
        "Types not listed below are not supported.\n\n"
        + list_table(("Type", "Bits"), ("fp8", "8")),
    ],
)
def test_a_negation_or_a_plan_about_something_else_denies_nothing(check, text):
    assert check(text).says[E4M3] == "listed"


@pytest.mark.parametrize(
    "text",
    [
        "It supports ``half``, which is for storage only.",
        "It supports ``half``. It can only be used to store values.",
        "``half`` is a storage-only type, and is computed in ``float``.",
        "``half`` is a storage type.",
        "FP16 is supported for storage but not for arithmetic.",
        "Arithmetic on ``half`` is not supported; it is a storage type.",
        "Supported types:\n\n* half (storage only)",
        "Supported types:\n\n* half: mostly intended as a storage type",
        page({"half": f"{YES} (storage only)"}),
        page({"half": YES}) + "Use ``half`` only for storage.",
        list_table(("Type", "Notes"), ("half", "Storage only")),
    ],
)
def test_storage_only_is_partial(check, text):
    result = check(text, {"float16": YES})
    assert (result.status, result.says) == (1, {"float16": "partial"})


@pytest.mark.parametrize(
    "text",
    [
        "It supports ``half``, but only for storage.",
        "``half`` is supported as a way to save memory.",
        "It supports ``half`` in the sparse solvers.",
        "It supports ``half`` for matrices up to 64 rows.",
        "It supports ``half`` through conversion.",
        "It supports ``half``, assuming that the rows are aligned.",
        "It supports ``half`` (Linux).",
        "It supports ``half``, although atomics are slow.",
        "It supports ``half``; arithmetic is not available.",
        "It supports ``half``. This requires a recent compiler.",
        "It supports ``half``. However, sums overflow.",
        "It supports ``half``.\n\n``half`` is emulated in software.",
        "It supports ``half``.\n\n.. note:: ``half`` is not supported on gfx908.",
        "It supports ``half`` and ``double`` on MI300.",
        "It supports ``half``. Arithmetic is not available.",
        "It supports ``half``; you can copy it, nothing more.",
        "It supports ``half``. Values are converted to ``double`` first.",
        "It supports ``half`` for inputs.",
        "Supported types:\n\n* half (for copies)",
        "Supported types:\n\n* half: 16 bits; supported by convolutions",
        "These types are supported in host code:\n\n* half",
        "It nominally supports ``half``.",
        "It has rudimentary support for ``half``.",
        "``half`` is provisionally supported.",
        "On Linux it supports ``half``.",
        "Built from source, it supports ``half``.",
        "Only the scan supports ``half``.",
        "Supported types:\n\n* half: experimental",
        "These types are supported on gfx942 only:\n\n* half",
        list_table(("Type", "Notes"), ("half", "Needs a flag")),
        page({"half": f"{YES} (MI300)"}),
        page({"half": YES}) + "The ``scan`` function does not support ``half``.",
        ".. code-block:: c\n\n   enum datatype { f16 };\n\nFP16 works only with square tiles.",
    ],
)
def test_any_condition_makes_support_partial(check, text):
    result = check(text, {"float16": YES})
    assert (result.status, result.column("verdict")["float16"]) == (1, "level_mismatch")
    assert check(text, {"float16": PART}).column("verdict")["float16"] == "match"
    assert check(text).column("action")["float16"] == "review"


@pytest.mark.parametrize(
    "text",
    [
        "rocPRIM currently supports only ``half``.",
        "In addition, it natively supports ``half`` (16-bit float) inputs and outputs on all GPUs.",
        "``half`` is fully supported by the library. It does not need a flag.",
        "It supports ``half``. See the reference for the limitations of each function.",
        "It has full support for the ``half`` data type.",
        "It supports ``half`` and does not support ``int8`` on gfx908.",
        "It supports ``half``, and ``int8`` is limited to MI300.",
        "It supports ``half``.\n\nOn MI200, new units make products of ``half`` much faster.",
        "It supports ``half``, but not ``int8``. Install it first.",
    ],
)
def test_a_plain_statement_matches_full_support(check, text):
    assert check(text, {"float16": YES}).column("verdict")["float16"] == "match"


def test_each_encoding_may_have_its_own_gpus(check):
    text = "``fp8_e4m3_fnuz`` is supported on gfx942. "
    assert check(text, {E4M3: YES}).status == 1
    assert check(f"{text}``fp8_e4m3`` is supported on gfx950.", {E4M3: YES}).status == 0


@pytest.mark.parametrize(
    ("source", "action"),
    [
        (page({"int8": YES}), "add"),
        (page({"int8": PART}), "add"),
        ("tag: rocprim\ndata_types: [{type: int8, support: Input only}]", "add"),
        (page({"int8": YES}) + "``int8`` is not supported.", "review"),
        ("enum datatype { f32, i8 };", "review"),
        ("typedef signed char rocxInt8;", "review"),
        ("Supported types:\n\n* int8", "review"),
        ("Types:\n\n* int8: fully supported", "review"),
        ("``int8`` is fully supported.", "review"),
        (list_table(("Type", "Bits"), ("int8", "8")), "review"),
        (csv_table(("Function", "int8", "float"), ("sum", "x", "x")), "review"),
    ],
)
def test_only_a_level_in_a_table_or_a_yaml_file_is_written(check, precision, source, action):
    assert check(source, name="source").column("action")["int8"] == action
    flags = ("--library", "rocprim", "--source", "source", "--yaml", "table.yaml", "--patch")
    assert ('"int8"' in precision("check", *flags).out) == (action == "add")


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (page({"float": YES}), "yaml_only"),
        ("enum datatype { f32 };", "yaml_only"),
        ("Supported data types:\n\n* float", "yaml_only"),
        ("The supported types are FP32.", "yaml_only"),
        ("Supported data types include:\n\n* float", "no_evidence"),
        ("It also supports ``float``.", "no_evidence"),
        ("typedef float rocxFloat;", "no_evidence"),
        ("Its features:\n\n* Single precision", "no_evidence"),
        (list_table(("Operator", "Types"), ("Abs", "FP32")), "no_evidence"),
    ],
)
def test_only_a_whole_list_shows_that_a_type_is_in_the_yaml_alone(check, source, verdict):
    result = check(source, {"float32": YES, "int64": YES}, name="source")
    assert result.column("verdict") == {"float32": "match", "int64": verdict}


def test_a_list_of_precisions_need_not_name_complex_types(check):
    result = check(
        "enum precision { single, half };",
        {"float32": YES, "float16": YES, "cfloat32": YES},
        name="a.h",
    )
    assert (result.status, result.column("verdict")["cfloat32"]) == (0, "unconfirmed")


REAL = {"float32": "listed", "float64": "listed"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (grid_table(("Routine", "single", "double", "half"), ("sum", "x", "X", "")), REAL),
        (csv_table(("Routine", "S", "D", "Z"), ("a", "x", "x", ""), ("b", "", "x", "")), REAL),
        (list_table(("Type", "Supported"), ("float", "x"), ("double", "x"), ("half", "")), REAL),
        ("Precision prefixes:\n\n* S: single precision\n* D=double", REAL),
        ("Key features:\n\n* Fast plans\n* Single- and double-precision kernels", REAL),
        ("It supports both single and double precision.", REAL),
        (
            list_table(
                ("Op", "Supported", "Types"),
                ("Add", YES, "FP32, FP64"),
                ("Mod", NO, "INT8"),
                ("Pow", YES, "FP32"),
            ),
            REAL,
        ),
    ],
)
def test_forms_that_list_types(check, source, expected):
    assert check(source).says == expected


def test_an_x_beside_a_tick_is_not_read_as_support(check):
    result = check(list_table(("Function", "float", "half"), ("a", YES, "x"), ("b", "x", "x")))
    assert (result.status, "float16" in result.says) == (3, False)


CATALOG = load_catalog()
PAGE = (
    "Types\n=====\n\nIt supports ``half`` (storage only), but not fp8.\n\n"
    "* s = single\n* d = double\n\n"
    + page({"int8": YES})
    + csv_table(("Routine", "s", "d"), ("a", "x", ""))
    + grid_table(("Ti / To", "Notes"), ("f16 / f32", "planned"))
    + ".. datatemplate:yaml:: /own.yaml\n"
)
HEADER = """#define ALL(X) X(f32) X(i8)
typedef enum { ALL(M) f16 = 2, // no\n#if 0\nf64\n#endif\n} dtype;"""
CONFIG = """format_version: 1
types: [int4]
aliases: {a: int4, b: [half, int8]}
libraries: {x: {component: X, sources: [{repository: a/b, path: c, since: "7.1"}]}}
"""


def judge(source):
    reading, _ = read_source(source, "a", CATALOG.names)
    compare("a", [reading], SupportTable({}, is_central=True), CATALOG.names)


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("a.rst", PAGE, judge),
        ("a.h", HEADER, judge),
        ("table", central({"a": {"int8": YES}}), lambda s: read_support_table(s, CATALOG.names)),
        ("meta", meta({"a": ("o/r", "docs/a.yaml")}), read_meta),
        ("config", CONFIG, lambda source: extend(CATALOG, source)),
        ("manifest", manifest("7.2.0", "a", ("b", "c")), read_manifest),
        (
            "exceptions",
            "exceptions:\n- {library: a, type: half, reason: b}\n",
            lambda source: read_exceptions(source, ["a"], CATALOG.names),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_damaged_input_gives_a_result_or_a_located_error(name, text, read):
    check_mutants(lambda source, _: read(source), text, name=name)


def test_nested_lists_of_uses_name_the_types_of_amd_alone(check):
    def backend(name, uses):
        return f"* {name}\n\n  * Mixed precision support:\n\n    * {uses}\n\n"

    text = backend("ROCm", "FP16 input, BF16 output, FP32 Matrix Core accumulate")
    result = check(text + backend("CUDA", "INT8 input/output, INT32 accumulate"))
    assert result.says == {"float16": "listed", "bfloat16": "listed", "float32": "compute_only"}
