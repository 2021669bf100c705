#include "kernels/bench/reference.h"
#include "kernels/cuda/tests/harness.h"
#include "kernels/runtime/random.h"
#include "kernels/runtime/views.h"

namespace kw::cuda::test {
namespace {

struct Case {
  int64_t m, n, k;
  float alpha = 1, beta = 0;
  int64_t gap = 0;          // Elements after each row or column.
  bool transposed = false;  // Given to the library as C^T = B^T A^T.
};

struct Variant {
  const char* kernel;
  kw_dtype dtype;
  bool a_by_rows, b_by_rows;
};

kw_matrix View(void* data, kw_dtype dtype, bool by_rows, int64_t stride) {
  return {data, dtype, by_rows ? stride : 1, by_rows ? 1 : stride};
}

// Asks the library what a kernel takes. Choosing reads no memory.
Variant VariantOf(const char* kernel) {
  alignas(16) static char memory[48];
  for (int index = 0; index < 8; ++index) {
    Variant v{kernel, index & 4 ? KW_FP16 : KW_BF16, !(index & 2), !(index & 1)};
    const kw_gemm_args args{8,
                            8,
                            8,
                            1,
                            0,
                            View(memory, v.dtype, v.a_by_rows, 8),
                            View(memory + 16, v.dtype, v.b_by_rows, 8),
                            View(memory + 32, v.dtype, true, 8)};
    const kw_options options{kernel, 0, nullptr};
    if (kw_gemm_choose(&args, &options, &v.kernel) == KW_OK) return v;
  }
  throw Skip{kw_last_error()};
}

class Matrix {
 public:
  Matrix(kw_dtype dtype, int64_t rows, int64_t columns, bool by_rows, int64_t gap)
      : dtype_(dtype),
        by_rows_(by_rows),
        lines_(by_rows ? rows : columns),
        length_(by_rows ? columns : rows),
        stride_(length_ + gap),
        memory(2 * lines_ * stride_) {}

  kw_matrix At(bool on_device) { return View(memory.At(on_device), dtype_, by_rows_, stride_); }

  void Fill(uint64_t seed) {
    for (int64_t line = 0; line < lines_; ++line) {
      uint16_t* const start = static_cast<uint16_t*>(memory.At(false)) + line * stride_;
      bench::FillRandom(start, dtype_, length_, seed << 32 | line);
    }
  }

 private:
  const kw_dtype dtype_;
  const bool by_rows_;
  const int64_t lines_, length_, stride_;

 public:
  Mirror memory;
};

// What the kernel must not read stays NaN.
class Problem {
 public:
  Problem(const Case& c, const Variant& v)
      : case_(c),
        kernel_(v.kernel),
        a_(v.dtype, c.m, c.k, v.a_by_rows, c.gap),
        b_(v.dtype, c.k, c.n, v.b_by_rows, c.gap),
        c_(v.dtype, c.m, c.n, true, c.gap) {
    if (c.alpha != 0) a_.Fill(1);
    if (c.alpha != 0) b_.Fill(2);
    if (c.beta != 0) c_.Fill(3);
    for (Matrix* matrix : {&a_, &b_, &c_}) matrix->memory.Upload();
  }

  kw_gemm_args Arguments(bool on_device) {
    const Case& c = case_;
    return {c.m, c.n, c.k, c.alpha, c.beta, a_.At(on_device), b_.At(on_device), c_.At(on_device)};
  }

  kw_status Run(const kw_gemm_args& args) {
    const kw_options options{kernel_, 0, Stream()};
    return kw_gemm(&args, &options);
  }

  void RunAndVerify(bool in_graph = false) {
    kw_gemm_args host = Arguments(false);
    if (host.alpha == 0) host.k = 0;
    const bench::GemmReference reference(host);
    const auto run = [&] {
      ExpectOk(Run(case_.transposed ? Transposed(Arguments(true)) : Arguments(true)));
    };
    in_graph ? RunAsGraph(run) : run();
    c_.memory.Download();
    const std::string fault = reference.Check();
    Expect(fault.empty(), fault);
    Expect(c_.memory.Written() == case_.m * case_.n, "it wrote outside C, or not all of it");
  }

 private:
  const Case case_;
  const char* const kernel_;
  Matrix a_, b_, c_;
};

Case RandomCase(uint64_t seed, int64_t largest) {
  Random random(seed);
  const auto size = [&] { return 8 + 8 * random.Below(largest / 8); };
  return {size(),
          size(),
          size(),
          random.NearlyNormal(),
          random.Below(2) * random.NearlyNormal(),
          8 * random.Below(3),
          random.Below(2) == 1};
}

void Refuses(const Variant& variant) {
  Problem problem({16, 16, 16}, variant);
  const auto with = [&](auto change) {
    kw_gemm_args args = problem.Arguments(true);
    change(args);
    return problem.Run(args);
  };
  ExpectError(with([](auto& g) { g.c.dtype = KW_FP32; }), KW_UNSUPPORTED, "needs A, B and C in");
  ExpectError(with([](auto& g) { g.b = Transposed(g.b); }), KW_UNSUPPORTED, "layouts");
  ExpectError(with([](auto& g) { g.n = 15; }), KW_UNSUPPORTED, "alignment");
  ExpectError(with([](auto& g) { g.c.row_stride = 17; }), KW_UNSUPPORTED, "alignment");
  ExpectError(with([](auto& g) { g.a = From(g.a, 1, 1); }), KW_UNSUPPORTED, "alignment");
  ExpectError(with([](auto& g) { g.m = int64_t{1} << 31; }), KW_UNSUPPORTED, "2^30");
  ExpectError(with([&](auto& g) { g.a = problem.Arguments(false).a; }), KW_INVALID_ARGUMENT,
              "a: the pointer is to host memory");
}

}  // namespace

void AddGemmTests(std::vector<Test>& tests, bool small) {
  std::vector<std::pair<std::string, Case>> cases = {
      {"smallest", {8, 8, 8}},
      {"ragged", {136, 264, 72, 0.5, -2, 8}},
      {"column_major_c", {40, 24, 56, 1, 1, 8, true}},
      {"no_depth", {24, 40, 0, 1, 0.5, 8}},
      {"zero_alpha", {24, 40, 16, 0, -3}},
      {"zero_alpha_and_beta", {24, 40, 16, 0, 0, 8}},
  };
  if (!small) {
    cases.push_back({"many_waves", {4096, 4096, 1024}});
    cases.push_back({"many_ragged_waves", {3000, 4360, 520, 1, 1}});
  }
  uint64_t seed = 0;
  for (const char* kernel : KernelNames(KW_GEMM)) {
    const auto add = [&](const std::string& name, const Case& c) {
      tests.push_back(
          {Join(kernel, "/", name), [=] { Problem(c, VariantOf(kernel)).RunAndVerify(); }});
    };
    for (const auto& [name, c] : cases) add(name, c);
    for (int i = 0; i < (small ? 4 : 20); ++i) {
      ++seed;
      add(Join("random_", seed), RandomCase(seed, small ? 64 : 600));
    }
    tests.push_back({Join(kernel, "/odd_rows"), [=] {
                       const Variant variant = VariantOf(kernel);
                       if (!variant.a_by_rows) throw Skip{"M is A's contiguous size"};
                       for (const int m : {1, 131}) Problem({m, 40, 72}, variant).RunAndVerify();
                     }});
    tests.push_back({Join(kernel, "/refusals"), [=] { Refuses(VariantOf(kernel)); }});
    tests.push_back({Join(kernel, "/graph"),
                     [=] { Problem({64, 64, 64}, VariantOf(kernel)).RunAndVerify(true); }});
  }
}

}  // namespace kw::cuda::test
