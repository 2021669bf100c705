#ifndef KERNELS_RUNTIME_REGISTRY_H_
#define KERNELS_RUNTIME_REGISTRY_H_

#include <memory>
#include <vector>

#include "kernels/kernelworks.h"

namespace kw {

// One generated instance. It is given only arguments that passed validation.
template <class Args>
class Kernel {
 public:
  explicit Kernel(const char* name) : name_(name) {}
  virtual ~Kernel() = default;

  const char* name() const { return name_; }
  // Why this kernel cannot take these arguments on this machine, or null if it can.
  virtual const char* Refusal(const Args& args) const = 0;
  // The fittest kernel is the default; among equals, the first in the search space.
  virtual int Fitness(const Args& args) const = 0;
  // Throws kw::Error.
  virtual void Run(const Args& args, const kw_options& options) const = 0;

 private:
  const char* name_;
};

using GemmKernel = Kernel<kw_gemm_args>;
using AttentionKernel = Kernel<kw_attention_args>;

// A row of a selection file. Operands are spelt as in "fp16:row"; 0 threads means unknown.
struct TunedShape {
  int64_t m, n, k;
  const char *a, *b, *c;
  int threads;
  const char* kernel;
};

class Registry {
 public:
  static const Registry& Get();

  // These take ownership.
  void Add(const GemmKernel* kernel) { gemm_.emplace_back(kernel); }
  void Add(const AttentionKernel* kernel) { attention_.emplace_back(kernel); }
  void Prefer(const TunedShape& shape) { tuned_.push_back(shape); }

  const char* Name(kw_operation operation, size_t index) const;
  // These throw kw::Error when no kernel will do.
  const GemmKernel& Choose(const kw_gemm_args& args, const kw_options& options) const;
  const AttentionKernel& Choose(const kw_attention_args& args, const kw_options& options) const;

 private:
  const GemmKernel* Tuned(const kw_gemm_args& args, int threads) const;

  std::vector<std::unique_ptr<const GemmKernel>> gemm_;
  std::vector<std::unique_ptr<const AttentionKernel>> attention_;
  std::vector<TunedShape> tuned_;
};

// The one entry point of generated code.
void RegisterAllKernels(Registry& registry);

}  // namespace kw

#endif  // KERNELS_RUNTIME_REGISTRY_H_
