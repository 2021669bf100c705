#include "kernels/bench/workload.h"

#include "problem.h"

namespace kw::bench {
namespace {

std::vector<Round> Rounds(const Flags& flags, const Device& device) {
  std::vector<Round> rounds;
  for (const auto& shape : Shapes(flags, {"rows", "columns"}, 1)) {
    rounds.push_back([shape, &device] {
      const auto problem = std::make_shared<SoftmaxProblem>(device, shape[0], shape[1]);
      return std::vector<Entry>{{problem, CaseOf<Softmax>(*problem)}};
    });
  }
  return rounds;
}

const AddWorkload kSoftmax({Softmax::kId,
                            Softmax::kName,
                            "Verifies and times the softmax of rows.",
                            {{"rows", "64", "a list sweeps"}, {"columns", "4096", "a list sweeps"}},
                            Rounds});

}  // namespace
}  // namespace kw::bench
