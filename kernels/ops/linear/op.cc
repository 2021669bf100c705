#include "kernels/ops/linear/op.h"

#include "kernels/runtime/api.h"
#include "kernels/runtime/weight_formats.h"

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

}  // namespace

Linear::Args Linear::Validated(const void* given) {
  auto args = ReadSized<Args>("args", given, KW_END_OF(Args, x_scale));
  CheckSize("m", args.m);
  CheckSize("n", args.n);
  CheckDepth(args.k, args.x.dtype);
  CheckMatrix("x", args.x, kMultiplicands, args.m, args.k, Use::kRead);
  CheckDtype("weight", args.weight.dtype, kWeightDtypes);
  if (args.weight_is_packed) {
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
  // Every kernel pays the same for it, so a selection holds for all activations.
  return fields.Any("activation");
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
  CheckDepth(args.k, args.weight.dtype);
  CheckMatrix("weight", args.weight, kWeightDtypes, args.n, args.k, Use::kRead);
  if (!args.packed) return args;  // As when asking for its size.
  CheckPacked("packed", args.packed, args.n, args.k, Use::kWritten);
  Require(args.packed_bytes >= ResultBytes(args), "packed: ", ResultBytes(args),
          " bytes are needed, and it has ", args.packed_bytes);
  return args;
}

Fields PackWeight::CaseOf(const Args& args) {
  return Fields().Number("n", args.n).Number("k", args.k).Text("dtype", NameOf(args.weight.dtype));
}

size_t PackWeight::ResultBytes(const Args& args) {
  return PackedBytes(args.weight.dtype, args.n, args.k);
}

KW_ADD_OPERATION(Linear);
KW_ADD_OPERATION(PackWeight);

}  // namespace kw
