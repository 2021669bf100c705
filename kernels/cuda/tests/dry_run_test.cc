// The library that ships, with kernels that do nothing: what it chooses on each GPU, and whether
// CUTLASS's host code takes all that it is given.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <thread>

#include "kernels/ops/gemm/cuda/strips.h"
#include "kernels/runtime/error.h"
#include "kernels/runtime/random.h"

namespace kw::cuda {
namespace {

int wrong = 0;
char* memory;

void ExpectPart(const std::string& what, const std::string& actual, const char* part) {
  if (actual.find(part) != actual.npos) return;
  std::printf("%s: '%s' lacks '%s'\n", what.c_str(), actual.c_str(), part);
  ++wrong;
}

// On a new thread, which has neither a context nor a remembered device.
template <class Body>
void With(const char* variable, const char* value, const Body& body) {
  setenv(variable, value, 1);
  std::thread(body).join();
  unsetenv(variable);
}

kw_matmul_args Gemm(kw_dtype dtype, int64_t m, int64_t n, int64_t k, bool b_by_columns = false) {
  const kw_matrix b = {memory + (1 << 18), dtype, b_by_columns ? 1 : n, b_by_columns ? k : 1};
  return {sizeof(kw_matmul_args),
          m,
          n,
          k,
          1,
          0,
          {memory, dtype, k, 1},
          b,
          {memory + (2 << 18), dtype, n, 1},
          0,
          nullptr};
}

kw_attention_forward_args Attention() {
  kw_attention_forward_args args = {};
  args.size = sizeof args, args.dtype = KW_BF16;
  args.batch = args.heads = 1, args.s_q = args.s_kv = 4096, args.head_size = 128;
  args.q = args.k = args.v = args.out = {memory, 0, 0, 128};
  return args;
}

kw_plan Plan(kw_operation operation, const void* args) {
  kw_plan plan = {sizeof plan, "", 0, 0};
  if (kw_plan_run(operation, args, nullptr, &plan)) plan.kernel = kw_last_error();
  return plan;
}

std::string Run(kw_operation operation, const void* args, const char* kernel) {
  kw_launch launch = {};
  launch.size = sizeof launch, launch.kernel = kernel;
  const kw_status status = kw_run(operation, args, &launch);
  return status ? Join("status ", status, ": ", kw_last_error()) : "launched";
}

void CheckChoices() {
  const auto expect = [](kw_matmul_args args, const char* part) {
    ExpectPart(Join(args.m, "x", args.n, "x", args.k), Plan(KW_GEMM, &args).kernel, part);
  };
  const auto attention = Attention();
  With("KW_EMULATED_CAPABILITY", "90", [&] {
    expect(Gemm(KW_BF16, 4096, 4096, 4096), "sm90_gemm_bf16_row_row_128x256");
    expect(Gemm(KW_BF16, 1024, 1024, 1024), "sm90_gemm_bf16_row_row_128x128");
    expect(Gemm(KW_BF16, 512, 4096, 4096, true), "sm90_gemm_bf16_row_column_128x128");
    expect(Gemm(KW_FP16, 4096, 4096, 4096), "sm90_gemm_fp16_row_row");
    expect(Gemm(KW_BF16, 16, 4096, 4096), "sm80_skinny_bf16_row_row");
    expect(Gemm(KW_FP16, 1, 50257, 768, true), "sm80_skinny_fp16_row_column");
    expect(Gemm(KW_FP32, 512, 512, 512), "sm80_simt_fp32_row_row");
    const auto logits = Gemm(KW_BF16, 128, 50257, 768, true);
    const bool copies_weight = Plan(KW_GEMM, &logits).workspace_bytes >= 2 * 50257 * 768;
    ExpectPart("a vocabulary's weight", copies_weight ? "is copied" : "stays", "stays");
    ExpectPart("on an H100", Plan(KW_ATTENTION, &attention).kernel,
               "sm80_attention_bf16_d128_128x64");
  });
  With("KW_EMULATED_CAPABILITY", "89", [&] {
    expect(Gemm(KW_BF16, 4096, 4096, 4096), "sm80_gemm_bf16_row_row");
    ExpectPart("on an L4", Plan(KW_ATTENTION, &attention).kernel, "d128_128x32");
  });
}

void CheckLaunches() {
  Random random(1);
  const auto size = [&] { return 1 + random.Below(40); };
  for (int index = 0; const char* kernel = kw_kernel_name(KW_GEMM, index); ++index) {
    const std::string name = kernel;
    const auto has = [&](const char* part) { return name.find(part) != name.npos; };
    const kw_dtype dtype = has("bf16") ? KW_BF16 : has("fp16") ? KW_FP16 : KW_FP32;
    for (int draw = 0; draw < 20; ++draw) {
      const int unit = draw % 4 ? 1 : 8;
      const kw_matmul_args g = Gemm(dtype, unit * size(), unit * size(), unit * size(), draw % 3);
      const kw_linear_args layer = {
          sizeof layer,       g.m, g.n, g.k, g.a, {g.b.data, dtype, g.k, 1}, g.c, KW_GELU, 0,
          {memory, dtype, 1}, {},  {}};
      ExpectPart(name, Run(KW_GEMM, &g, kernel), "launched");
      ExpectPart(name, Run(KW_LINEAR, &layer, kernel), "launched");
    }
  }
}

void CheckFailures() {
  const auto gemm = Gemm(KW_BF16, 256, 256, 64);
  const auto attention = Attention();
  const char* const hopper_gemm =
      "sm90_gemm_bf16_row_row_128x256x64_cluster2x1_stages4_cooperative";
  const char* const hopper_attention = "sm90_attention_bf16_d128_128x128_stages2_overlap";
  With("KW_EMULATED_CAPABILITY", "90",
       [&] { ExpectPart("with no context", Run(KW_GEMM, &gemm, hopper_gemm), "launched"); });
  With("KW_EMULATED_BROKEN_MAPS", "1", [&] {
    const char* const failure = "status 5: CUDA failed while making a tensor map";
    ExpectPart("GEMM", Run(KW_GEMM, &gemm, hopper_gemm), failure);
    ExpectPart("attention", Run(KW_ATTENTION, &attention, hopper_attention), failure);
  });
  With("KW_EMULATED_DRIVER", "12080", [&] {
    ExpectPart("an old driver", Run(KW_GEMM, &gemm, nullptr),
               "needs NVIDIA driver 580 or later, and this one is for CUDA 12.8");
  });
}

// Every place comes once, and the first 64 make a square where there is room for one.
void CheckStrips() {
  for (int rows = 1; rows < 20; ++rows) {
    for (int columns = 1; columns < 20; ++columns) {
      std::set<int> seen;
      for (int index = 0; index < rows * columns; ++index) {
        const auto [down, across] = PlaceInStrips(index, rows, columns);
        const bool strays = rows >= 8 && columns >= 8 && index < 64 && (down >= 8 || across >= 8);
        if (down < rows && across < columns && !strays) seen.insert(down * columns + across);
      }
      ExpectPart("strips", Join("(", seen.size(), ")"), Join("(", rows * columns, ")").c_str());
    }
  }
}

}  // namespace
}  // namespace kw::cuda

int main() {
  using namespace kw::cuda;
  cudaMalloc(reinterpret_cast<void**>(&memory), 1 << 20);
  CheckChoices();
  CheckLaunches();
  CheckFailures();
  CheckStrips();
  cudaFree(memory);
  return wrong != 0;
}
