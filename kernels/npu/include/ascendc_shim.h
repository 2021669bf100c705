// The names from CANN that CATLASS's class definitions use. Device function bodies use far more,
// but clang's -fdelayed-template-parsing never looks at those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#define __aicore__
#define __global__
#define __gm__
#define __ubuf__
#define __simd_vf__
#define __simd_callee__
#define __forceinline__ inline
#define GM_ADDR uint8_t*

template <class Bits, int Identity>
struct KernelworksOpaqueNumber {
  Bits bits;
};
using half = KernelworksOpaqueNumber<uint16_t, 0>;
using bfloat16_t = KernelworksOpaqueNumber<uint16_t, 1>;
using float8_e4m3_t = KernelworksOpaqueNumber<uint8_t, 2>;
using float8_e5m2_t = KernelworksOpaqueNumber<uint8_t, 3>;
using float8_e8m0_t = KernelworksOpaqueNumber<uint8_t, 4>;
using float4_e2m1x2_t = KernelworksOpaqueNumber<uint8_t, 5>;
using float4_e1m2x2_t = KernelworksOpaqueNumber<uint8_t, 6>;
using float16_t = half;
using float32_t = float;
using aclrtStream = void*;

// clang-format off
enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3 };
enum QuantMode_t {
  NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, REQ8, VREQ8,
  QF322B8_PRE, QF322F16_PRE, QF322BF16_PRE, QF322F32_PRE, QS322BF16_PRE,
  VQF322B8_PRE, VQF322F16_PRE, VQF322BF16_PRE, VQF322F32_PRE, VQS322BF16_PRE,
};
// clang-format on

constexpr int32_t g_coreType = 0;

namespace AscendC {

// clang-format off
enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, C2PIPE2GM };
// clang-format on

constexpr int32_t AIC = 1, AIV = 2;

using int4b_t = KernelworksOpaqueNumber<uint8_t, 7>;
using mx_fp8_e4m3_t = KernelworksOpaqueNumber<uint8_t, 8>;
using mx_fp8_e5m2_t = KernelworksOpaqueNumber<uint8_t, 9>;
using fp8_e8m0_t = KernelworksOpaqueNumber<uint8_t, 10>;
using TEventID = int8_t;

template <class Element>
struct LocalTensor {
  using PrimType = Element;
  LocalTensor operator[](uint64_t) const;
};

template <class Element>
struct GlobalTensor {
  using PrimType = Element;
  GlobalTensor operator[](uint64_t) const;
};

template <class Element>
struct LoadData3DParamsV2 {};

struct TPipe {
  void Destroy();
};

struct DataCopyParams {
  template <class... Arguments>
  DataCopyParams(Arguments...);
};

template <class... Arguments>
void DataCopy(Arguments&&...);
int64_t GetBlockNum();
int64_t GetBlockIdx();
int64_t GetSubBlockNum();
void CrossCoreWaitFlag(uint16_t);

namespace Reg {}

namespace Std {
using namespace std;
template <class Type, class... Others>
constexpr bool is_one_of_v = (is_same_v<Type, Others> || ...);
}  // namespace Std

}  // namespace AscendC
