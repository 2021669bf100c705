#include "../problem.h"
#include "kernels/tests/suite.h"

namespace kw::test {
namespace {

const AddCases kSoftmax(Softmax::kId, [](const Subject&) {
  const Case large = Making<bench::SoftmaxProblem>("large", 131, 1000);
  return std::vector<Case>{
      large, Making<bench::SoftmaxProblem>("one", 1, 1),
      Failing<kw_softmax_args>(large, "temperature", KW_UNSUPPORTED,
                               "temperature: it does not take",
                               [](auto& args, Problem&) { args.temperature = 2; })};
});

}  // namespace
}  // namespace kw::test
