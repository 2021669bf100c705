#include "kernels/ops/linear/op.h"

#include "kernels/runtime/api.h"

namespace kw {
namespace {

void CheckVector(const char* name, const kw_vector& vector, int64_t length) {
  if (!vector.data) return;
  CheckDtype(name, vector.dtype, kFloats);
  CheckArray(name, vector.data, vector.dtype, {{length, vector.stride}}, Use::kRead);
}

void CheckDepth(int64_t k, kw_dtype dtype) {
  CheckSize("k", k);
  Require(dtype != KW_INT8 || k <= KW_MAX_INT8_DEPTH, "k: a sum of ", k,
          " int8 products could overflow int32; the limit is ", int{KW_MAX_INT8_DEPTH});
}

void CheckPacked(const char* name, const void* data, int64_t n, int64_t k, Use use) {
  CheckArray(name, data, KW_INT32, {{n, k}, {k, 1}}, use);
}

void CheckQuantization(PackWeight::Args& args) {
  Require(args.bits == 4 || args.bits == 8, "bits: must be 4 or 8, and is ", args.bits);
  Require(args.group_size > 0 && (args.group_size % kBlock == 0 || args.group_size >= args.k),
          "group_size: must be a multiple of 32, or at least k, and is ", args.group_size);
  CheckDtype("weight", args.weight.dtype, args.scales.data ? SetOf(KW_INT8) : kFloats);
  Require(args.scales.data || !args.zero_points.data, "zero_points: they need scales");
  const DtypeSet widths = SetOf(KW_FP16) | SetOf(KW_FP32);
  const int64_t groups = CeilDiv(args.k, args.group_size);
  if (args.scales.data) CheckMatrix("scales", args.scales, widths, args.n, groups, Use::kRead);
  if (!args.zero_points.data) return;
  CheckMatrix("zero_points", args.zero_points, widths, args.n, groups, Use::kRead);
}

float ValueAt(const char* values, int bytes, int64_t index) {
  Float16 narrow;
  float wide;
  std::memcpy(bytes == 2 ? static_cast<void*>(&narrow) : &wide, values + index * bytes, bytes);
  return bytes == 2 ? ToFloat(narrow) : wide;
}

}  // namespace

QuantizedHeader ReadQuantizedHeader(const void* packed, int64_t n, int64_t k) {
  QuantizedHeader header;
  std::memcpy(&header, packed, sizeof header);
  const auto is_width = [](int bytes) { return bytes == 2 || bytes == 4; };
  Require(!std::memcmp(header.mark, QuantizedHeader{}.mark, sizeof header.mark),
          "weight: it does not start as a quantised weight does");
  Require(header.version <= QuantizedHeader{}.version, "weight: a later release quantised it");
  Require(header.n == n && header.k == k, "weight: it was quantised from ", header.n, " x ",
          header.k, ", and this call needs ", n, " x ", k,
          "; cut or join the plain weight, and quantise that");
  Require((header.bits == 4 || header.bits == 8) && is_width(header.scale_bytes) &&
              (!header.zero_point_bytes || is_width(header.zero_point_bytes)) &&
              header.group_size > 0 && header.group_size % kBlock == 0,
          "weight: its header is damaged");
  return header;
}

void Dequantize(const void* packed, const QuantizedHeader& header, float* values) {
  const QuantizedLayout layout = LayoutOf(header);
  const int bits = header.bits;
  const int64_t shift = (int64_t{1} << (bits - 1)) - header.middle_code;
  for (int64_t row = 0; row < header.n; ++row) {
    const char* const panel =
        static_cast<const char*>(packed) + sizeof header + row / kPanelColumns * layout.panel_bytes;
    for (int64_t group = 0; group < layout.groups; ++group) {
      const int64_t at = group * kPanelColumns + row % kPanelColumns;
      const float scale = ValueAt(panel, header.scale_bytes, at) * header.factor;
      const int width = header.zero_point_bytes;
      const float zero = width ? ValueAt(panel + layout.zero_points, width, at) : 0;
      const int64_t first = group * header.group_size;
      for (int64_t k = first; k < first + Min(header.group_size, header.k - first); ++k) {
        const uint8_t byte = panel[layout.codes + CodeOffset(bits, row, k)];
        *values++ = scale * ((bits == 4 ? byte >> (k & 4) & 15 : byte) - shift - zero);
      }
    }
  }
}

Linear::Args Linear::Validated(const void* given) {
  auto args = ReadSized<Args>("args", given, KW_END_OF(Args, x_scale));
  CheckSize("m", args.m);
  CheckSize("n", args.n);
  CheckDepth(args.k, args.x.dtype);
  CheckMatrix("x", args.x, kMultiplicands, args.m, args.k, Use::kRead);
  CheckDtype("weight", args.weight.dtype, kWeightDtypes | (args.weight_is_packed ? kQuantized : 0));
  if (SetOf(args.weight.dtype) & kQuantized) {
    CheckArray("weight", args.weight.data, KW_INT8, {{args.n, args.k}, {args.k, 1}}, Use::kRead);
    Require(args.weight.data, "weight: the pointer is null");
  } else if (args.weight_is_packed) {
    CheckPacked("weight", args.weight.data, args.n, args.k, Use::kRead);
  } else {
    CheckMatrix("weight", args.weight, kWeightDtypes, args.n, args.k, Use::kRead);
  }
  CheckMatrix("out", args.out, kFloats, args.m, args.n, Use::kWritten);
  Require(IsEmpty(args) || args.n == 1 || args.out.column_stride == 1,
          "out: its rows must be contiguous");
  Require(IsEmpty(args) || !args.k ||
              (args.out.data != args.x.data && args.out.data != args.weight.data),
          "out: it is also an input");
  CheckRange("activation", args.activation, KW_IDENTITY, std::size(kActivationNames) - 1);
  CheckVector("bias", args.bias, args.n);
  CheckVector("weight_scale", args.weight_scale, args.n);
  CheckVector("x_scale", args.x_scale, args.m);
  return args;
}

Fields Linear::CaseOf(const Args& args) {
  Fields fields;
  fields.Number("m", args.m).Number("n", args.n).Number("k", args.k);
  fields.Text("dtype", NameOf(args.x.dtype));
  fields.Text("weight", args.weight_is_packed ? "packed" : "plain");
  if (args.weight.dtype != args.x.dtype) fields.Text("weight_dtype", NameOf(args.weight.dtype));
  return fields;
}

Fields Linear::FormOf(const Args& args) {
  Fields form;
  if (args.activation) form.Text("activation", kActivationNames[args.activation]);
  const bool by_columns = !args.weight_is_packed && args.weight.column_stride != 1 && args.k > 1;
  return by_columns ? form.Text("layout", "column") : form;
}

PackWeight::Args PackWeight::Validated(const void* given) {
  auto args = ReadSized<Args>("args", given, KW_END_OF(Args, packed_bytes));
  CheckSize("n", args.n);
  CheckDepth(args.k, args.bits ? KW_FP32 : args.weight.dtype);
  CheckMatrix("weight", args.weight, kWeightDtypes, args.n, args.k, Use::kRead);
  Require(args.bits || !args.scales.data, "bits: must be 4 or 8 where there are scales");
  if (args.bits) CheckQuantization(args);
  if (!args.packed) return args;  // As when asking for its size.
  CheckPacked("packed", args.packed, args.n, args.k, Use::kWritten);
  Require(args.packed_bytes >= ResultBytes(args), "packed: ", ResultBytes(args),
          " bytes are needed, and it has ", args.packed_bytes);
  return args;
}

Fields PackWeight::CaseOf(const Args& args) {
  Fields fields;
  fields.Number("n", args.n).Number("k", args.k).Text("dtype", NameOf(args.weight.dtype));
  return args.bits ? fields.Number("bits", args.bits) : fields;
}

QuantizedHeader PackWeight::HeaderOf(const Args& args) {
  QuantizedHeader header;
  header.bits = args.bits, header.n = args.n, header.k = args.k;
  header.group_size = RoundUp(Min(args.group_size, Max(args.k, 1)), kBlock);
  if (args.scales.data) header.scale_bytes = SizeOf(args.scales.dtype);
  if (!args.zero_points.data) return header;
  header.zero_point_bytes = SizeOf(args.zero_points.dtype);
  header.middle_code = args.codes_are_unsigned ? 1 << (args.bits - 1) : 0;
  return header;
}

size_t PackWeight::ResultBytes(const Args& args) {
  if (args.bits) return LayoutOf(HeaderOf(args)).total_bytes;
  return PackedBytes(args.weight.dtype, args.n, args.k);
}

KW_ADD_OPERATION(Linear);
KW_ADD_OPERATION(PackWeight);

}  // namespace kw
