# Spellings of each type. Case, punctuation, namespaces, vendor prefixes (hip, rocblas, nccl),
# suffixes such as _t, and the FNUZ, FN and OCP variants are ignored: 8F_E4M3 also covers
# HIP_R_8F_E4M3_FNUZ.

# The types of the precision table, in its order.
tracked:
  int8: [i8, s8, 8I, char, signed char, int8x4, 8-bit integer, 8-bit signed integer]
  int16: [i16, s16, 16I, short, short int, 16-bit integer, 16-bit signed integer]
  int32: [i32, s32, 32I, int, signed int, 32-bit integer, 32-bit signed integer]
  int64: [i64, s64, 64I, long, long int, long long, long long int, 64-bit integer,
          64-bit signed integer]
  float4: [float4 (E2M1), f4, fp4, E2M1, 4F_E2M1, f4_e2m1, fp4_e2m1, f4x2, fp4x2, fp4x2_e2m1,
           float4x2, pk_fp4, mxfp4]
  float6 (E2M3): [float6, f6, fp6, E2M3, 6F_E2M3, f6_e2m3, fp6_e2m3, mxfp6]
  float6 (E3M2): [bfloat6, bf6, E3M2, 6F_E3M2, f6_e3m2, fp6_e3m2, bf6_e3m2, bfloat6 (E3M2), mxbf6]
  float8 (E4M3): [float8, f8, fp8, E4M3, 8F, 8F_E4M3, f8_e4m3, fp8_e4m3]
  float8 (E5M2): [bfloat8, bf8, bfp8, E5M2, 8BF, 8F_E5M2, f8_e5m2, fp8_e5m2, bf8_e5m2,
                  bfloat8 (E5M2)]
  float16: [half, f16, fp16, 16F, hfloat16, binary16, 16-bit float, 16-bit floating point,
            float16 (E5M10)]
  bfloat16: [bf16, bfp16, bhalf, bfloat, 16BF, 16B, bfloat16 (E8M7), brain float, brain float 16,
             16-bit brain float, 16-bit brain floating point, 16-bit bfloat]
  tensorfloat32: [tf32, xf32, tfloat32, xfloat32, tensorfloat, tensorfloat32 (E8M10)]
  float32: [float, single, f32, fp32, 32F, binary32, hipfftReal, 32-bit float, 32-bit floating point,
            float32 (E8M23)]
  float64: [double, f64, fp64, 64F, binary64, 64-bit float, 64-bit floating point,
            float64 (E11M52)]

untracked:
  bool: [boolean]
  uint8: [u8, 8U, uchar, byte, unsigned char, 8-bit unsigned integer]
  uint16: [u16, 16U, ushort, unsigned short, unsigned short int, 16-bit unsigned integer]
  uint32: [u32, 32U, uint, unsigned, unsigned int, 32-bit unsigned integer]
  uint64: [u64, 64U, ulong, unsigned long, unsigned long long, unsigned long long int,
           64-bit unsigned integer]
  cfloat16: [cf16, C_16F, f16_c, half complex, complex half, half-precision complex]
  cbfloat16: [cbf16, C_16BF, C_16B, bf16_c]
  cfloat32: [complex, cfloat, cf32, C_32F, f32_c, complex64, float complex, complex float,
             single complex, single-precision complex, complex single]
  cfloat64: [cdouble, cf64, C_64F, f64_c, complex128, double complex, complex double,
             double-precision complex]
  4-bit unsigned: [u4, 4U]
  cint4: [C_4I, i4_c]
  cint8: [C_8I, i8_c]
  cint16: [C_16I, i16_c]
  cint32: [C_32I, i32_c]
  cint64: [C_64I, i64_c]
  cuint4: [C_4U, u4_c]
  cuint8: [C_8U, u8_c]
  cuint16: [C_16U, u16_c]
  cuint32: [C_32U, u32_c]
  cuint64: [C_64U, u64_c]

# Found among data types without being one: counts, placeholders, and vectors of a listed scalar.
ignored: [num types, count, invalid, none, undefined, unknown, tuple, void, any,
          half2, float2, float3, double2, double3, double4, uint2, uint4]
