// linear, quant_linear, and the packed and quantised weights that they take.
#include <cstring>

#include "kernels/ops/linear/quantized.h"
#include "kernels/python/library.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {
namespace {

using kw::ops::AbiDType;
using kw::ops::Launch;
using kw::ops::MatrixOf;
using kw::ops::Runner;
using kw::ops::Tensor;

// A packed tensor is larger than the library's layout, and ends with this. Users store such
// tensors, so a new layout needs a new number, and a way to read the old one. No byte is large
// enough to make an element NaN, so that two packed tensors can be compared.
struct Stamp {
  uint64_t seal;  // Layout 1 has none.
  char mark[5] = "kwpk";
  uint8_t layout = 2;
  uint8_t dtype;
  uint8_t offset;  // Where the values start. Only layout 1 has one, of up to 63.
};
static_assert(sizeof(Stamp) == 16);

size_t BytesOf(const Tensor& packed) {
  return packed.size(1) * packed.size(2) * kw::ops::ElementBytes(packed.dtype);
}

// Ties a stamp to the weight's sizes and to a sample of its values, so that it fits no other.
uint64_t SealOf(const char* values, size_t bytes, int64_t n, int64_t k) {
  constexpr size_t kSamples = 8;
  const auto mix = [](uint64_t seal, uint64_t word) {
    seal = (seal ^ word) * 0x9E3779B97F4A7C15;
    return seal ^ seal >> 29;
  };
  uint64_t seal = mix(mix(1, n), k);
  for (size_t sample = 0; bytes && sample < kSamples; ++sample) {
    uint64_t word;
    std::memcpy(&word, values + (bytes / sizeof word - 1) * sample / (kSamples - 1) * sizeof word,
                sizeof word);
    seal = mix(seal, word);
  }
  return seal & 0x3F3F3F3F3F3F3F3F;
}

// Layout 1 is known only by the zeros on either side of its values.
bool IsWholeLayout1(const char* bytes, size_t total, size_t offset, size_t size) {
  const size_t end = offset + size, room = total - (sizeof(Stamp) - sizeof(Stamp::seal));
  const auto is_zero = [](char byte) { return byte == 0; };
  return end <= room && std::all_of(bytes, bytes + offset, is_zero) &&
         std::all_of(bytes + end, bytes + std::min(end + 256, room), is_zero);
}

kw::QuantizedHeader HeaderOf(const Tensor& weight, int64_t k) {
  kw::Require(weight.contiguous() && BytesOf(weight) >= sizeof(kw::QuantizedHeader),
              "weight: expected what quantize_weight gave, with its shape unchanged");
  const auto header = kw::ReadQuantizedHeader(weight.data, weight.size(1) - 16, k);
  kw::Require(k / 2 <= weight.size(2) && size_t(LayoutOf(header).total_bytes) <= BytesOf(weight),
              "weight: it was cut short");
  return header;
}

void Quantize(const Launch& launch, int64_t bits, int64_t group_size, int64_t threads,
              const Tensor& weight, const Tensor& packed, kw_pack_weight_args& args) {
  args.n = weight.size(0);
  args.k = weight.size(1);
  args.bits = bits;
  args.group_size = group_size;
  args.packed = packed.data;
  args.packed_bytes = BytesOf(packed);
  const std::optional<std::string> any_kernel;
  const Runner runner(launch, any_kernel, threads);
  runner.Run(KW_PACK_WEIGHT, args, "n=", args.n, " k=", args.k);
  const size_t size = runner.Plan(KW_PACK_WEIGHT, args).result_bytes;
  std::memset(static_cast<char*>(packed.data) + size, 0, args.packed_bytes - size);
}

void SetWeight(const Tensor& weight, kw_linear_args& args) {
  args.weight = MatrixOf(weight);
  const bool is_quantized = args.weight.dtype != args.x.dtype;
  if (weight.rank() == 2 && is_quantized) {
    throw kw::ops::TypeError("weight: expected the dtype of x, or what quantize_weight gave");
  }
  if (weight.rank() == 2) return;
  if (!IsHost(weight.device))
    throw kw::Error(KW_UNSUPPORTED, "weight: only the CPU takes a packed one");
  args.weight_is_packed = 1;
  if (is_quantized)
    return void(args.weight.dtype = HeaderOf(weight, args.k).bits == 4 ? KW_Q4 : KW_Q8);
  kw::Require(weight.size(2) == args.k + 4,
              "weight: expected shape (n, k), or packed as (1, n+16, k+4), not ", weight.shape,
              ": k is ", args.k, " in x");
  constexpr char kAdvice[] =
      "weight: expected two axes, or what pack_weight gave, with its dtype, shape and elements "
      "unchanged; cut or join the plain weight, and pack that";
  kw::Require(weight.contiguous(), kAdvice);
  auto* const bytes = static_cast<char*>(weight.data);
  Stamp stamp{};
  std::memcpy(&stamp, bytes + BytesOf(weight) - sizeof stamp, sizeof stamp);
  kw::Require(
      !std::memcmp(stamp.mark, Stamp{}.mark, sizeof stamp.mark) && stamp.dtype == args.weight.dtype,
      kAdvice);
  kw::Require(stamp.layout <= Stamp{}.layout, "weight: a later release packed it; pack it again");
  const size_t size = kw::PackedBytes(stamp.dtype, args.n, args.k);
  kw::Require(stamp.layout == 1
                  ? IsWholeLayout1(bytes, BytesOf(weight), stamp.offset, size)
                  : !stamp.offset && stamp.seal == SealOf(bytes, size, args.n, args.k),
              kAdvice);
  args.weight.data = bytes + stamp.offset;
}

kw_vector VectorOf(const std::optional<Tensor>& values) {
  return values ? kw_vector{values->data, AbiDType(values->dtype), values->stride(0)} : kw_vector{};
}

void RunLinear(const Runner& runner, const Tensor& weight, const std::optional<Tensor>& bias,
               const Tensor& out, kw_linear_args& args) {
  args.n = out.size(-1);
  args.out = {out.data, AbiDType(out.dtype), args.n, 1};
  args.bias = VectorOf(bias);
  SetWeight(weight, args);
  runner.Run(KW_LINEAR, args, "m=", args.m, " n=", args.n, " k=", args.k);
}

}  // namespace

void Linear(const Launch& launch, const Tensor& x, const Tensor& weight,
            const std::optional<Tensor>& bias, const std::optional<std::string>& activation,
            const std::optional<std::string>& kernel_name, int64_t threads, const Tensor& out) {
  kw_linear_args args{};
  args.m = 1;
  for (int axis = 0; axis < x.rank() - 1; ++axis) args.m *= x.size(axis);
  args.k = x.size(-1);
  args.x = {x.data, AbiDType(x.dtype), args.k, 1};
  if (activation) {
    args.activation = kw::ops::Choose<kw_activation>(
        "activation", *activation,
        {{"relu", KW_RELU}, {"gelu", KW_GELU}, {"gelu_tanh", KW_GELU_TANH}, {"silu", KW_SILU}});
  }
  RunLinear(Runner(launch, kernel_name, threads), weight, bias, out, args);
}

void QuantLinear(const Launch& launch, const Tensor& x, const Tensor& weight, const Tensor& x_scale,
                 const Tensor& weight_scale, const std::optional<Tensor>& bias,
                 const std::string& /*out_dtype*/, const std::optional<std::string>& kernel_name,
                 int64_t threads, const Tensor& out) {
  kw_linear_args args{};
  args.m = x.size(0);
  args.k = x.size(1);
  kw::Require(args.k <= KW_MAX_INT8_DEPTH, "x: k is ", args.k, ", and past ", KW_MAX_INT8_DEPTH,
              " the int32 sum could overflow");
  args.x = MatrixOf(x);
  args.x_scale = VectorOf(x_scale);
  args.weight_scale = VectorOf(weight_scale);
  RunLinear(Runner(launch, kernel_name, threads), weight, bias, out, args);
}

void PackWeight(const Launch& launch, const Tensor& weight,
                const std::optional<std::string>& kernel_name, int64_t threads,
                const Tensor& packed) {
  kw_pack_weight_args args{};
  args.n = weight.size(0);
  args.k = weight.size(1);
  args.weight = MatrixOf(weight);
  args.packed = packed.data;
  args.packed_bytes = BytesOf(packed) - sizeof(Stamp);
  Runner(launch, kernel_name, threads).Run(KW_PACK_WEIGHT, args, "n=", args.n, " k=", args.k);

  auto* const bytes = static_cast<char*>(packed.data);
  const size_t size = kw::PackedBytes(args.weight.dtype, args.n, args.k);
  Stamp stamp{};
  stamp.seal = SealOf(bytes, size, args.n, args.k);
  stamp.dtype = args.weight.dtype;
  std::memset(bytes + size, 0, args.packed_bytes - size);
  std::memcpy(bytes + args.packed_bytes, &stamp, sizeof stamp);
}

void QuantizeWeight(const Launch& launch, const Tensor& weight, int64_t bits, int64_t group_size,
                    int64_t /*width*/, int64_t threads, const Tensor& packed) {
  kw_pack_weight_args args{};
  args.weight = MatrixOf(weight);
  Quantize(launch, bits, group_size, threads, weight, packed, args);
}

void PackQuantized(const Launch& launch, const Tensor& codes, const Tensor& scales,
                   const std::optional<Tensor>& zero_points, int64_t bits, int64_t group_size,
                   int64_t /*width*/, const Tensor& packed) {
  const int64_t groups = kw::CeilDiv(codes.size(1), kw::Max(group_size, 1));
  kw::Require(scales.size(1) == groups, "scales: expected one for each of the ", groups,
              " groups of a row, not ", scales.size(1));
  kw_pack_weight_args args{};
  args.weight = {codes.data, KW_INT8, codes.stride(0), codes.stride(1)};
  args.codes_are_unsigned = codes.dtype == kw::ops::DType::kUint8;
  args.scales = MatrixOf(scales);
  if (scales.empty()) args.scales.data = packed.data;  // A null pointer would mean absent.
  if (zero_points) args.zero_points = MatrixOf(*zero_points);
  Quantize(launch, bits, group_size, 0, codes, packed, args);
}

void DequantizeWeight(const Launch&, const Tensor& weight, int64_t k, const Tensor& values) {
  kw::Dequantize(weight.data, HeaderOf(weight, k), static_cast<float*>(values.data));
}

}  // namespace kernelworks::kernels
