import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .samples import YES

COLLECTIVES = """\
#ifndef NCCL_H_
typedef enum { ncclSum = 0, ncclMax = 1, ncclNumOps = 2 } ncclRedOp_t;
typedef enum { ncclInt8 = 0, ncclChar = 0, ncclUint8 = 1,
               ncclInt32 = 2, ncclInt = 2, ncclUint32 = 3, ncclInt64 = 4, ncclUint64 = 5,
               ncclFloat16 = 6, ncclHalf = 6, ncclFloat32 = 7, ncclFloat = 7,
               ncclFloat64 = 8, ncclDouble = 8, ncclBfloat16 = 9,
#ifndef WITH_FLOAT8
               ncclNumTypes = 10 } ncclDataType_t;
#else
               {e4m3} = 10, {e5m2} = 11,
               ncclNumTypes = 12 } ncclDataType_t;
#endif
#endif
"""

SHAPE_NAMES = "bool half float double uint8 int8 uint16 int16 int32 int64 uint32 uint64"
SHAPE_NAMES += " fp8e4m3fnuz fp8e4m3fn fp8e5m2 bf16 fp8e5m2fnuz"
SHAPES = (
    "#define MIGRAPHX_SHAPE_VISIT_TYPES(each) \\\n"
    + " \\\n".join(f"    each({name}_type, storage::{name})" for name in SHAPE_NAMES.split())
    + """
#define AS_MEMBER(name, storage) migraphx_shape_##name,
typedef enum {
    migraphx_shape_tuple_type,
    migraphx_shape_fp4x2_type,
    MIGRAPHX_SHAPE_VISIT_TYPES(AS_MEMBER)
} migraphx_shape_datatype_t;
"""
)
COMMON = {"int8", "int32", "int64", "float16", "bfloat16", "float32", "float64"}
COMMON |= {"float8 (E4M3)", "float8 (E5M2)"}


def test_a_precision_enum(check):
    source = """
/* enum old { rocfft_precision_int8, rocfft_precision_int16 }; */
typedef enum rocfft_precision_e
{
    rocfft_precision_single, // or rocfft_precision_int32,
    rocfft_precision_double,
    rocfft_precision_half,
#if 0
    rocfft_precision_bfloat16,
#endif
} rocfft_precision;
typedef enum { rocfft_array_type_complex_planar, rocfft_array_type_real } rocfft_array_type;
"""
    types = dict.fromkeys(["float16", "float32", "float64"], YES)
    result = check(source, types, name="precision_rocfft_source.txt", tag="rocfft")
    assert (result.status, result.column("line")) == (0, {"float16": 7, "float32": 5, "float64": 6})
    assert set(result.says.values()) == {"listed"}


@pytest.mark.parametrize(
    "pair", [("ncclFp8E4M3", "ncclFp8E5M2"), ("ncclFloat8e4m3", "ncclFloat8e5m2")]
)
def test_an_enum_closed_in_each_branch(check, pair):
    source = COLLECTIVES.replace("{e4m3}", pair[0]).replace("{e5m2}", pair[1])
    result = check(source, dict.fromkeys(COMMON, YES), name="nccl.h.in", tag="rccl")
    assert result.status == 0
    assert result.column("verdict") == {
        **dict.fromkeys(COMMON, "match"),
        **dict.fromkeys(["uint8", "uint32", "uint64"], "untracked_type"),
    }


def test_an_x_macro_is_expanded_but_not_safe_to_add(check):
    result = check(SHAPES, dict.fromkeys(COMMON, YES), name="migraphx.h", tag="migraphx")
    unsigned = {"bool", "uint8", "uint16", "uint32", "uint64"}
    assert result.says == dict.fromkeys({*COMMON, *unsigned, "float4", "int16"}, "listed")
    flagged = {name: action for name, action in result.column("action").items() if action != "none"}
    assert flagged == {"float4": "review", "int16": "review"}
    assert result.column("source_name")["float8 (E4M3)"] == "fp8e4m3fn_type"
    assert result.column("line")["int16"] == 9


def test_macros_may_nest_and_recurse(check):
    source = """#define FLOATS(X) X(F16, half) X(WIDE, double) ALL(X)
#define ALL(X) FLOATS(X) X(I8, char) X(POSIT, posit_t)
enum class DataType : int { ALL(MEMBER) Count };
"""
    assert set(check(source, name="a.hpp").says) == {"float16", "float64", "int8", "POSIT"}


@pytest.mark.parametrize("member", ["MORE_TYPES(X)", '\n#include "types.def"\n'])
def test_members_from_another_file_leave_the_audit_incomplete(check, member):
    result = check(f"enum datatype {{ f32, {member} }};", {"float32": YES}, name="a.h")
    assert result.status == 3
    assert "another file" in result.gaps[0]


def test_macro_expansion_is_limited(check):
    source = f"#define ALL(X) X(f32){' ' * 9000}X(f64)\n" + "enum a { ALL(M) };\n" * 40
    assert check(source, name="a.h").err == "a.h:1: error: macros in enums expand past 256 KiB\n"


def test_integer_typedefs_count_if_they_state_their_width(check):
    source = """typedef int8_t hipdnnInt8; typedef int64_t hipdnn_int; using int16_t = ::int16_t;
typedef struct { uint16_t bits; } hipdnnHalf;
DEPRECATED typedef double hipdnn_double;
int const HIP_R_4F_E2M1_EXT = 33;
"""
    result = check(source, {"int8": YES, "float16": YES, "float4": YES}, name="a.h")
    assert (result.status, set(result.says)) == (0, {"int8", "float16", "float4"})


def test_complex_integers_are_untracked_and_a_number_is_no_name(check):
    source = """#if V2
#define ROCX_DATATYPE_INVALID otherType(47)
#else
enum rocx_datatype { ROCX_R_32F, ROCX_C_16I, rocx_datatype_u8_c, ROCX_DATATYPE_INVALID };
#endif
"""
    result = check(source, {"float32": YES}, name="a.h")
    assert (result.status, list(result.says)) == (0, ["float32", "cint16", "cuint8"])


@pytest.mark.parametrize("members", ["tile_kind_f32, tile_kind_f16", "kXYFloat32, kXYFloat16"])
def test_an_unknown_library_s_prefix_is_passed_over(check, members):
    assert set(check(f"enum DType {{ {members} }};", name="a.h").says) == {"float32", "float16"}


def test_a_member_s_comment_can_deny_it(check):
    source = """enum datatype { f32, f64, // not supported
  int8, int8x4, /* Not Supported */
  bf16, ///< planned
  f16 /* not supported by scan */
};"""
    denied = {name for name, says in check(source, name="a.h").says.items() if says != "listed"}
    assert denied == {"float64", "bfloat16"}


def test_typedefs_are_weak_evidence(check):
    result = check("typedef float hipfftReal;\ntypedef int hipfftHandle;\n", name="a.h")
    assert result.column("action") == {"float32": "review"}


MEMBERS = {"libHalf": None, "HIP_R_16F": "float16", "hipInt8": "int8", "ROC_BF16": "bfloat16"}
NOISE = ["", " ", "\n", "/* }, ROC_F64, */", "// ROC_F64 };\n", "\n#if 0\nROC_F64,\n#endif\n"]


@settings(max_examples=30)
@given(st.permutations(list(MEMBERS)), st.data())
def test_layout_does_not_change_an_enum(check, members, data):
    def noise():
        return data.draw(st.sampled_from(NOISE))

    values = st.sampled_from(["", " = 1", " = (1 << 2)", " = PICK(1, 2)", " = ','"])
    body = "".join(f"{noise()}{name}{data.draw(values)},{noise()}" for name in members)
    source = f"typedef enum {{{body}}} lib_datatype;"
    result = check(source, name="a.h")
    assert set(result.says) == {known or name for name, known in MEMBERS.items()}
    assert all(row["source_name"] in row["quote"] for row in result.rows)


PIECES = ["enum ", "{", "}", "(", ")", ",", ";", "f32 ", "M", "/*", '"', "\\\n", "\n", "datatype "]
PIECES += ["\n#if 0\n", "\n#else\n", "\n#endif\n", "\n#define M(x) ", "typedef "]


@settings(max_examples=50)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_broken_headers_are_never_clean_and_never_crash(check, pieces):
    assert check("".join(pieces), {"float64": YES}, name="a.h").status in (1, 3)
