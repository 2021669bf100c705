// linear, quant_linear, and the packed weight that both take.
#include <cstring>

#include "kernels/python/library.h"
#include "kernels/runtime/weight_formats.h"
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

void SetWeight(const Tensor& weight, kw_linear_args& args) {
  args.weight = MatrixOf(weight);
  if (weight.rank() == 2) return;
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
  args.weight_is_packed = 1;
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

}  // namespace kernelworks::kernels
