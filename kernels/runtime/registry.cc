#include "kernels/runtime/registry.h"

#include <climits>
#include <cstdlib>
#include <string_view>

#include "kernels/runtime/error.h"
#include "kernels/runtime/numbers.h"

namespace kw {
namespace {

template <class Args>
using Kernels = std::vector<std::unique_ptr<const Kernel<Args>>>;

template <class Args>
const Kernel<Args>* Find(const Kernels<Args>& kernels, std::string_view name) {
  for (const auto& kernel : kernels) {
    if (name == kernel->name()) return kernel.get();
  }
  return nullptr;
}

template <class Args>
const Kernel<Args>& Named(const Kernels<Args>& kernels, const Args& args, const char* name) {
  const Kernel<Args>* kernel = Find(kernels, name);
  Require(kernel, "kernel: this library has none named '", name, "' for this operation");
  if (const char* reason = kernel->Refusal(args)) {
    throw Error(KW_UNSUPPORTED, Join(name, ": ", reason));
  }
  return *kernel;
}

template <class Args>
const Kernel<Args>& Fittest(const Kernels<Args>& kernels, const Args& args) {
  const Kernel<Args>* best = nullptr;
  int best_fitness = INT_MIN;
  for (const auto& kernel : kernels) {
    const int fitness = kernel->Fitness(args);
    if (fitness > best_fitness && !kernel->Refusal(args)) {
      best = kernel.get();
      best_fitness = fitness;
    }
  }
  if (best) return *best;
  std::string reasons;
  for (const auto& kernel : kernels) {
    const char* reason = kernel->Refusal(args);
    if (reasons.find(reason) == std::string::npos) reasons += Join("; ", reason);
  }
  throw Error(KW_UNSUPPORTED, "no kernel in this library takes these arguments" + reasons);
}

// A dimension of 1 has no stride to speak of, so such a matrix has both layouts.
bool Matches(std::string_view spelling, const kw_matrix& matrix, int64_t rows, int64_t columns) {
  const size_t colon = spelling.find(':');
  return spelling.substr(0, colon) == NameOf(matrix.dtype) &&
         (spelling.substr(colon + 1) == "row" ? matrix.column_stride == 1 || columns == 1
                                              : matrix.row_stride == 1 || rows == 1);
}

}  // namespace

const Registry& Registry::Get() {
  // Never destroyed: other threads may still be calling while the process exits.
  static const Registry* const registry = [] {
    auto filled = std::make_unique<Registry>();
    RegisterAllKernels(*filled);
    return filled.release();
  }();
  return *registry;
}

const char* Registry::Name(kw_operation operation, size_t index) const {
  if (operation == KW_GEMM && index < gemm_.size()) return gemm_[index]->name();
  if (operation == KW_ATTENTION && index < attention_.size()) return attention_[index]->name();
  return nullptr;
}

const GemmKernel* Registry::Tuned(const kw_gemm_args& args, int threads) const {
  const GemmKernel* best = nullptr;
  int best_distance = INT_MAX;
  for (const TunedShape& shape : tuned_) {
    if (shape.m != args.m || shape.n != args.n || shape.k != args.k) continue;
    // Unless a count is asked for, every core is used: prefer the row with the most threads.
    const int distance = threads ? std::abs(shape.threads - threads) : -shape.threads;
    if (distance >= best_distance || !Matches(shape.a, args.a, args.m, args.k) ||
        !Matches(shape.b, args.b, args.k, args.n) || !Matches(shape.c, args.c, args.m, args.n)) {
      continue;
    }
    const GemmKernel* kernel = Find(gemm_, shape.kernel);
    if (kernel && !kernel->Refusal(args)) {
      best = kernel;
      best_distance = distance;
    }
  }
  return best;
}

const GemmKernel& Registry::Choose(const kw_gemm_args& args, const kw_options& options) const {
  if (options.kernel) return Named(gemm_, args, options.kernel);
  const GemmKernel* tuned = Tuned(args, options.threads);
  return tuned ? *tuned : Fittest(gemm_, args);
}

const AttentionKernel& Registry::Choose(const kw_attention_args& args,
                                        const kw_options& options) const {
  return options.kernel ? Named(attention_, args, options.kernel) : Fittest(attention_, args);
}

}  // namespace kw
