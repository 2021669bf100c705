#include "kernels/bench/workload.h"

#include "kernels/ops/linear/problem.h"

namespace kw::bench {
namespace {

const Flag kOutputs = {"n", "4096", "rows of the weight; a list sweeps"};
const Flag kInputs = {"k", "4096", "columns of the weight; a list sweeps"};
const Flag kDtype = {"dtype", "", "of fp32, fp16, bf16 and int8 (default: fp32; cuda: bf16)"};
const Flag kLayout = {"layout", "row", "of the weight before any packing: row or column"};

void SetWeightDtype(const Flags& flags, LinearCase& c) {
  const DtypeSet allowed = c.packed ? kQuantized : kFloats;
  const kw_dtype dtype = ParseDtype("weight_dtype", flags.Text("weight_dtype"), allowed);
  if (!c.packed) return void(c.weight_dtype = dtype);
  c.bits = dtype == KW_Q4 ? 4 : 8;
  c.scale_dtype = KW_FP16;
}

std::vector<Round> LinearRounds(const Flags& flags, const Device& device) {
  const kw_activation activation =
      flags.Choice("activation", {std::begin(kActivationNames), std::end(kActivationNames)});
  const bool column_major = flags.Choice("layout", {"row", "column"});
  const std::vector<std::string> weights =
      flags.Given("weight") ? flags.List("weight")
                            : std::vector<std::string>{device.services ? "plain" : "packed"};
  std::vector<Round> rounds;
  for (const kw_dtype dtype : DtypesOf(flags, device, kMultiplicands)) {
    for (const auto& shape : Shapes(flags, {"m", "n", "k"}, 0)) {
      const bool quantised = dtype == KW_INT8;
      std::vector<LinearCase> cases;
      for (const std::string& weight : weights) {
        cases.push_back({shape[0], shape[1], shape[2], dtype, quantised ? KW_FP32 : dtype,
                         ParseChoice("weight", weight, {"plain", "packed"}) == 1, activation,
                         flags.Given("bias"), quantised, false, column_major});
        if (flags.Given("weight_dtype")) SetWeightDtype(flags, cases.back());
      }
      rounds.push_back([=, &device] {
        std::vector<Entry> entries;
        for (const LinearCase& c : cases) {
          const auto problem = std::make_shared<LinearProblem>(device, c);
          entries.push_back(
              {problem, CaseOf<Linear>(*problem).Text("activation", kActivationNames[activation])});
        }
        return entries;
      });
    }
  }
  return rounds;
}

std::vector<Round> PackRounds(const Flags& flags, const Device& device) {
  std::vector<Round> rounds;
  for (const kw_dtype dtype : DtypesOf(flags, device, kMultiplicands)) {
    for (const auto& shape : Shapes(flags, {"n", "k"}, 0)) {
      LinearCase c = {0, shape[0], shape[1], dtype, KW_FP32};
      c.weight_column_major = flags.Choice("layout", {"row", "column"});
      if (flags.Given("bits")) c.bits = 4 << flags.Choice("bits", {"4", "8"});
      if (c.bits && dtype == KW_INT8) c.scale_dtype = KW_FP16;
      rounds.push_back([c, &device] {
        const auto problem = std::make_shared<PackProblem>(device, c);
        return std::vector<Entry>{{problem, CaseOf<PackWeight>(*problem)}};
      });
    }
  }
  return rounds;
}

const AddWorkload kLinear({Linear::kId,
                           Linear::kName,
                           "Verifies a linear layer against double precision, then times it. int8 "
                           "has scales, and gives fp32.",
                           {{"m", "1,32,512", "rows of the input; a list sweeps"},
                            kOutputs,
                            kInputs,
                            kDtype,
                            {"weight", "", "of packed and plain (default: packed; cuda: plain)"},
                            {"weight_dtype", "",
                             "q4 or q8, in groups of 32; for a plain weight, a floating type"},
                            kLayout,
                            {"activation", "none", "none, relu, gelu, gelu_tanh or silu"},
                            {"bias", nullptr, "add a bias"}},
                           LinearRounds});

const AddWorkload kPackWeight(
    {PackWeight::kId,
     PackWeight::kName,
     "Verifies and times the packing of a weight.",
     {kOutputs, kInputs, kDtype, kLayout, {"bits", "", "quantise it to 4 or 8"}},
     PackRounds});

}  // namespace
}  // namespace kw::bench
