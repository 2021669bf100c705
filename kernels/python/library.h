// The kernel library that serves a device, behind the C ABI.
#ifndef KERNELS_PYTHON_LIBRARY_H_
#define KERNELS_PYTHON_LIBRARY_H_

#include <optional>
#include <string>

#include "kernels/kernelworks.h"
#include "kernels/python/tensor.h"

namespace kw::ops {

struct Library;

// Runs kernels with one call's options. Everything here throws kw::Error.
class Runner {
 public:
  // `kernel` must outlive this.
  Runner(const Launch& launch, const std::optional<std::string>& kernel, int64_t threads);

  void Run(const kw_gemm_args& args) const;
  void Run(const kw_attention_args& args) const;

 private:
  const Library& library_;
  kw_options options_;
};

kw_dtype AbiDType(DType dtype);

}  // namespace kw::ops

#endif  // KERNELS_PYTHON_LIBRARY_H_
