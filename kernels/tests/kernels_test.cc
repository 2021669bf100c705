// Every CPU kernel on seeded random problems, in exactly sized buffers. It needs no Python, so it
// also runs under the sanitizers and under an emulator.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "kernels/attention/pattern.h"
#include "kernels/bench/reference.h"
#include "kernels/runtime/error.h"
#include "kernels/runtime/numbers.h"
#include "kernels/runtime/random.h"

namespace kw {
namespace {

[[noreturn]] void Fail(const std::string& message) {
  std::fprintf(stderr, "FAILED: %s\n", message.c_str());
  std::exit(1);
}

int64_t OneOf(Random& random, std::initializer_list<int64_t> values) {
  return values.begin()[random.Below(values.size())];
}

std::vector<char> RandomArray(Random& random, kw_dtype dtype, int64_t elements) {
  std::vector<char> bytes(elements * SizeOf(dtype));
  bench::FillRandom(bytes.data(), dtype, elements, random.Next());
  return bytes;
}

struct OwnedMatrix {
  OwnedMatrix(Random& random, int64_t rows, int64_t columns) {
    const bool by_rows = random.Below(2);
    const int64_t stride = (by_rows ? columns : rows) + OneOf(random, {0, 0, 3});
    view = {nullptr, kw_dtype(OneOf(random, {KW_FP32, KW_FP32, KW_FP16, KW_BF16})),
            by_rows ? stride : 1, by_rows ? 1 : stride};
    const int64_t last = (rows - 1) * view.row_stride + (columns - 1) * view.column_stride;
    bytes = RandomArray(random, view.dtype, rows && columns ? last + 1 : 0);
    view.data = bytes.data();
  }
  kw_matrix view;
  std::vector<char> bytes;
};

// Each of these returns false if the kernel refuses the problem.
bool CheckGemm(const char* kernel, Random& random, bool large) {
  const int64_t m = large ? OneOf(random, {7, 131}) : OneOf(random, {0, 1, 2, 5, 8, 13, 33, 70});
  const int64_t n = large ? (m > 100 ? 293 : 1571) : OneOf(random, {0, 1, 3, 16, 23, 64, 97, 271});
  const int64_t k = large ? 541 : OneOf(random, {0, 1, 7, 16, 33, 67});
  const OwnedMatrix a(random, m, k), b(random, k, n), c(random, m, n);
  const float alpha = random.Below(2) ? 1 : -0.75, beta = OneOf(random, {0, 0, 1, 2});
  const kw_gemm_args args = {m, n, k, alpha, beta, a.view, b.view, c.view};
  const kw_options options = {kernel, large ? 3 : 1, nullptr};
  if (const char* chosen; kw_gemm_choose(&args, &options, &chosen) == KW_UNSUPPORTED) return false;
  const bench::GemmReference reference(args);
  const std::string fault = kw_gemm(&args, &options) ? kw_last_error() : reference.Check();
  if (!fault.empty()) Fail(Join(kernel ? kernel : "auto", " at ", m, "x", n, "x", k, ": ", fault));
  return true;
}

bool CheckAttention(const char* kernel, Random& random, bool large) {
  kw_attention_args args = {};
  args.batch = OneOf(random, {1, 2});
  args.kv_heads = OneOf(random, {1, 2});
  args.heads = args.kv_heads * OneOf(random, {1, 2});
  args.s_q = large ? 290 : OneOf(random, {1, 17, 64, 75});
  args.s_kv = large ? 300 : OneOf(random, {0, 1, 33, 130});
  args.head_size = large ? 24 : OneOf(random, {1, 7, 16, 40});
  args.dtype = random.Below(3);
  args.scale = 1 / std::sqrt(args.head_size);
  args.causal = random.Below(3);
  args.block_q = OneOf(random, {32, 50, 1024});
  args.block_kv = OneOf(random, {32, 47, 256});

  std::vector<std::vector<char>> arrays;
  const auto tensor = [&](int64_t heads, int64_t rows) {
    const int64_t d = args.head_size;
    arrays.push_back(RandomArray(random, args.dtype, args.batch * heads * rows * d));
    return kw_tensor{arrays.back().data(), heads * rows * d, rows * d, d};
  };
  args.q = tensor(args.heads, args.s_q);
  args.k = tensor(args.kv_heads, args.s_kv);
  args.v = tensor(args.kv_heads, args.s_kv);
  args.out = tensor(args.heads, args.s_q);
  std::vector<float> lse(args.batch * args.heads * args.s_q);
  args.lse = lse.data();
  const int64_t rows = CeilDiv(args.s_q, args.block_q), columns = CeilDiv(args.s_kv, args.block_kv);
  std::vector<uint16_t> sabi(args.batch * args.heads * rows * columns);
  if (columns && random.Below(4)) {
    Pattern(rows, columns, {OneOf(random, {0, 5, 10}), 10}, {})
        .Fill(sabi.data(), args.batch * args.heads, random.Next());
    args.sabi = sabi.data();
  }

  const kw_options options = {kernel, large ? 3 : 1, nullptr};
  const kw_status status = kw_attention(&args, &options);
  if (status == KW_UNSUPPORTED) return false;
  const std::string fault = status ? kw_last_error() : bench::CheckAttention(args, 100);
  if (!fault.empty()) Fail(Join(kernel ? kernel : "auto", ": ", fault));
  return true;
}

// Returns the names of those that ran.
std::string CheckEveryKernel(kw_operation operation, bool (*check)(const char*, Random&, bool)) {
  std::string names;
  for (size_t index = 0; const char* kernel = kw_kernel_name(operation, index); ++index) {
    Random random(index);
    int small = 0, large = 0;
    for (int attempt = 0; attempt < 200 && small < 30; ++attempt)
      small += check(kernel, random, false);
    for (int attempt = 0; attempt < 40 && large < 2; ++attempt)
      large += check(kernel, random, true);
    if (small && large) {
      std::printf("passed  %s\n", kernel);
      names += kernel;
    } else {
      std::printf("SKIPPED %s\n", kw_last_error());
    }
  }
  return names;
}

void CheckConcurrentCallers() {
  std::vector<std::thread> callers;
  for (int seed = 0; seed < 4; ++seed) {
    callers.emplace_back([seed] {
      Random random(seed);
      if (!CheckGemm(nullptr, random, true) || !CheckAttention(nullptr, random, true)) {
        Fail(kw_last_error());
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

}  // namespace
}  // namespace kw

// The arguments are instruction sets that must have been run.
int main(int argc, char** argv) {
  const std::string gemm = kw::CheckEveryKernel(KW_GEMM, kw::CheckGemm);
  const std::string attention = kw::CheckEveryKernel(KW_ATTENTION, kw::CheckAttention);
  kw::CheckConcurrentCallers();
  for (const std::string_view isa : std::vector<std::string_view>(argv + 1, argv + argc)) {
    if (gemm.find(isa) == gemm.npos || attention.find(isa) == attention.npos) {
      kw::Fail(kw::Join("no ", isa, " kernel ran"));
    }
  }
}
