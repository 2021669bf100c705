// linear, quant_linear, and the packed weight that both take.
#include <cstring>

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
  char mark[5] = "kwpk";
  uint8_t layout = 1;
  uint8_t dtype;
  uint8_t offset;  // Where the layout starts: on a cache line, at least until it is copied.
};
static_assert(sizeof(Stamp) == 8);

size_t BytesBeforeStamp(const Tensor& packed) {
  return packed.size(1) * packed.size(2) * kw::ops::ElementBytes(packed.dtype) - sizeof(Stamp);
}

size_t PackedBytes(const Runner& runner, int64_t n, int64_t k, const Tensor& any) {
  kw_pack_weight_args args{};
  args.n = n;
  args.k = k;
  args.weight = {any.data, AbiDType(any.dtype), k, 1};
  return runner.Plan(KW_PACK_WEIGHT, args).result_bytes;
}

void SetWeight(const Launch& launch, const Tensor& weight, kw_linear_args& args) {
  args.weight = MatrixOf(weight);
  if (weight.rank() == 2) return;
  constexpr char kAdvice[] =
      "weight: expected two axes, or what pack_weight gave, with its dtype and elements unchanged";
  kw::Require(weight.contiguous(), kAdvice);
  auto* const bytes = static_cast<char*>(weight.data);
  Stamp stamp{};
  std::memcpy(&stamp, bytes + BytesBeforeStamp(weight), sizeof stamp);
  kw::Require(
      !std::memcmp(stamp.mark, Stamp{}.mark, sizeof stamp.mark) && stamp.dtype == args.weight.dtype,
      kAdvice);
  kw::Require(stamp.layout == Stamp{}.layout, "weight: a later release packed it; pack it again");
  if (stamp.offset) {
    const size_t size = PackedBytes(Runner(launch, std::nullopt, 1), args.n, args.k, weight);
    kw::Require(stamp.offset + size <= BytesBeforeStamp(weight), kAdvice);
  }
  args.weight.data = bytes + stamp.offset;
  args.weight_is_packed = 1;
}

kw_vector VectorOf(const std::optional<Tensor>& values) {
  return values ? kw_vector{values->data, AbiDType(values->dtype), values->stride(0)} : kw_vector{};
}

void RunLinear(const Launch& launch, const Runner& runner, const Tensor& weight,
               const std::optional<Tensor>& bias, const Tensor& out, kw_linear_args& args) {
  args.n = out.size(-1);
  args.out = {out.data, AbiDType(out.dtype), args.n, 1};
  args.bias = VectorOf(bias);
  SetWeight(launch, weight, args);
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
  RunLinear(launch, Runner(launch, kernel_name, threads), weight, bias, out, args);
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
  RunLinear(launch, Runner(launch, kernel_name, threads), weight, bias, out, args);
}

void PackWeight(const Launch& launch, const Tensor& weight,
                const std::optional<std::string>& kernel_name, int64_t threads,
                const Tensor& packed) {
  const Runner runner(launch, kernel_name, threads);
  kw_pack_weight_args args{};
  args.n = weight.size(0);
  args.k = weight.size(1);
  args.weight = MatrixOf(weight);
  args.packed_bytes = PackedBytes(runner, args.n, args.k, weight);
  const size_t room = BytesBeforeStamp(packed);
  if (args.packed_bytes > room)
    throw std::logic_error("the library's layout has outgrown ops.yaml");

  auto* const bytes = static_cast<char*>(packed.data);
  Stamp stamp{};
  stamp.dtype = args.weight.dtype;
  stamp.offset = -reinterpret_cast<uintptr_t>(bytes) % 64;
  if (stamp.offset + args.packed_bytes > room) stamp.offset = 0;
  const size_t end = stamp.offset + args.packed_bytes;
  std::memset(bytes, 0, stamp.offset);
  std::memset(bytes + end, 0, room - end);
  std::memcpy(bytes + room, &stamp, sizeof stamp);
  args.packed = bytes + stamp.offset;
  runner.Run(KW_PACK_WEIGHT, args, "n=", args.n, " k=", args.k);
}

}  // namespace kernelworks::kernels
