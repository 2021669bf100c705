#ifndef KERNELS_RUNTIME_VALIDATE_H_
#define KERNELS_RUNTIME_VALIDATE_H_

#include "kernels/kernelworks.h"

// Each function throws kw::Error, naming the argument.
namespace kw {

// These read no tensor's memory. They return the arguments with defaults filled in.
kw_gemm_args Validated(const kw_gemm_args* args);
kw_attention_args Validated(const kw_attention_args* args);
kw_options Validated(const kw_options* options);

// `sabi` is args.sabi, or a copy of it in the host's memory.
void ValidateIndexList(const kw_attention_args& args, const uint16_t* sabi);

}  // namespace kw

#endif  // KERNELS_RUNTIME_VALIDATE_H_
