#include "kernels/ops/gemm/npu/benchmark.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>

#include "kernels/ops/gemm/npu/host_model.h"
#include "kernels/runtime/random.h"

namespace kw::bench {
namespace {

using npu::Description;
using npu::Dtype;
using npu::Kind;
using npu::Matrix;

constexpr int64_t kCheckedElements = 4096;

// The library lies beside this program, and stays loaded. It has no C ABI for the loader to find.
template <class Function>
Function* FromModel(const char* arch, const char* symbol) {
  const std::string path = Join(ProgramFolder(), "/libkernelworks_npu_", arch, ".so");
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw Error(KW_UNAVAILABLE, Join("cannot load ", dlerror()));
  if (void* address = dlsym(library, symbol)) return reinterpret_cast<Function*>(address);
  throw Error(KW_UNAVAILABLE, dlerror());
}

struct ModelKernel {
  const char* arch;
  size_t index;
  Description description;
};

std::string Spelling(npu::Operand operand) {
  constexpr const char* kLayouts[] = {"row", "column", "zN", "nZ"};
  return Join(NameOf(kw_dtype(operand.dtype)), ":", kLayouts[int(operand.layout)]);
}

// The tuner shows the type of the sums where an epilogue follows.
std::string SpellingOfC(const Description& kernel) {
  if (kernel.kind == Kind::kDequantize) return "int32:row";
  return kernel.kind == Kind::kGelu ? "fp32:row" : Spelling(kernel.c);
}

// Matrices of random values, one after another.
class Matrices {
 public:
  Matrices(npu::Operand type, const std::vector<std::pair<int64_t, int64_t>>& shapes,
           Random& random, double size) {
    int64_t bytes = 0;
    for (const auto& [rows, columns] : shapes) {
      bytes += Matrix{nullptr, type, rows, columns}.StorageBytes();
    }
    Matrix matrix{buffer_.Reserve<char>(bytes), type, 0, 0};
    const double factor = type.dtype == Dtype::kInt8 ? 30 : size;
    for (const auto& [rows, columns] : shapes) {
      matrices_.push_back(matrix = matrix.Next(rows, columns));
      for (int64_t i = 0; i < rows * columns; ++i) {
        matrix.Set(i / columns, i % columns, random.NearlyNormal() * factor);
      }
    }
  }

  void* data() const { return matrices_[0].At(0, 0); }
  // A lone matrix serves every group.
  const Matrix& operator[](size_t group) const { return matrices_[group % matrices_.size()]; }

 private:
  Buffer buffer_;
  std::vector<Matrix> matrices_;
};

void RunAndCheck(const ModelKernel& model, int64_t m, int64_t n, int64_t k, int64_t groups,
                 Result& result) {
  const Description& kernel = model.description;
  const bool splits_k = kernel.kind == Kind::kGrouped, splits_m = kernel.kind == Kind::kSliceM;
  std::vector<int64_t> ends;
  std::vector<std::pair<int64_t, int64_t>> a_shapes, b_shapes;
  for (int64_t group = 0, first = 0; group < groups; first = ends[group++]) {
    ends.push_back((splits_k ? k : m) * (group + 1) / groups);
    const int64_t depth = splits_k ? ends.back() - first : k;
    if (splits_k || group == 0) a_shapes.push_back({m, depth});
    b_shapes.push_back({depth, n});
  }
  Random random(3);
  const Matrices a(kernel.a, a_shapes, random, 1);
  const Matrices b(kernel.b, b_shapes, random, 1 / std::sqrt(k));
  const Matrices c(kernel.c, {a_shapes.size(), {m, n}}, random, 100);
  const Matrices scales(kernel.c, {{1, n}, {1, m}}, random, 0.01);

  const kw_npu_args args = {m,        n,      k,           a.data(),      b.data(),
                            c.data(), groups, ends.data(), scales.data(), scales[1].At(0, 0),
                            nullptr};
  kw_npu_counts counts;
  const auto run = FromModel<decltype(kw_npu_run)>(model.arch, "kw_npu_run");
  if (const kw_status status = run(model.index, &args, &counts)) {
    return result.Reject(status == KW_UNSUPPORTED ? Status::kUnsupported : Status::kFailed,
                         FromModel<decltype(kw_npu_last_error)>(model.arch, "kw_npu_last_error")());
  }

  const double epsilon = kernel.c.dtype == Dtype::kInt32 ? 0 : Epsilon(kw_dtype(kernel.c.dtype));
  for (int64_t sample = 0; sample < kCheckedElements; ++sample) {
    const int64_t row = sample % 8 == 0 ? m - 1 : random.Below(m);
    const int64_t column = sample % 8 == 1 || sample == 0 ? n - 1 : random.Below(n);
    const int64_t group = splits_m ? std::upper_bound(ends.begin(), ends.end(), row) - ends.begin()
                                   : sample / 8 % groups;
    double x = 0;
    for (int64_t i = 0; i < b[group].rows; ++i) x += a[group].Get(row, i) * b[group].Get(i, column);
    if (kernel.kind == Kind::kDequantize) x *= scales[0].Get(0, column) * scales[1].Get(0, row);
    if (kernel.kind == Kind::kGelu) {
      x *= (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    }
    const double actual = c[group].Get(row, column);
    if (!(std::abs(actual - x) <= 1.01 * epsilon * std::abs(x) + 2e-5)) {
      return result.Reject(Status::kIncorrect,
                           Join("C[", row, ", ", column, "] is ", actual, ", not ", x));
    }
  }
  result.details.Number("bytes_moved", counts.bytes_moved);
  result.details.Number("l1_to_l0_bytes", counts.l1_to_l0_bytes).Number("tiles", counts.tiles);
}

std::vector<Result> RunOnModel(const Flags& flags, int64_t m, int64_t n, int64_t k) {
  if (flags.Text("kernels") == "auto") throw UsageError("--kernels=auto: the NPU has no default");
  if (m == 0 || n == 0 || k == 0) throw UsageError("the NPU takes no size of 0");
  std::vector<ModelKernel> kernels;
  std::vector<std::string> names;
  for (const char* arch : {"a2", "Ascend950"}) {
    ModelKernel kernel = {arch, 0, {}};
    const auto describe = FromModel<decltype(kw_npu_kernel)>(arch, "kw_npu_kernel");
    for (; const char* name = describe(kernel.index, &kernel.description); ++kernel.index) {
      kernels.push_back(kernel);
      names.push_back(name);
    }
  }

  std::vector<Result> results;
  for (const size_t index : Matching(names, flags.List("kernels"))) {
    const Description& kernel = kernels[index].description;
    Result result = {"gemm", kNpuModel, names[index], {}, 2.0 * m * n * k};
    result.problem.Number("m", m).Number("n", n).Number("k", k);
    result.problem.Text("A", Spelling(kernel.a)).Text("B", Spelling(kernel.b));
    result.problem.Text("C", SpellingOfC(kernel));
    // As in the tuner, an operand's flag narrows the kernels.
    const auto differs = [&](const char* flag) {
      return flags.Given(flag) && flags.Text(flag) != result.problem.Get(flag);
    };
    if (differs("A") || differs("B") || differs("C")) continue;
    const bool grouped = kernel.kind == Kind::kSliceM || kernel.kind == Kind::kGrouped;
    const int64_t groups = grouped ? flags.Integer("group_count", 1, 65535) : 1;
    if (grouped) result.problem.Number("group_count", groups);
    RunAndCheck(kernels[index], m, n, k, groups, result);
    results.push_back(result);
  }
  if (results.empty()) throw std::runtime_error("no NPU kernel has these --A, --B and --C");
  return results;
}

}  // namespace

std::vector<std::function<std::vector<Result>()>> NpuModelRounds(const Flags& flags) {
  if (flags.Text("stack") != "1") throw UsageError("--stack: the NPU's model has no stacks");
  std::vector<std::function<std::vector<Result>()>> rounds;
  for (const auto& shape : Shapes(flags, {"m", "n", "k"}, 0)) {
    rounds.push_back([&flags, shape] { return RunOnModel(flags, shape[0], shape[1], shape[2]); });
  }
  return rounds;
}

void ShowCounts(const std::vector<Result>& round) {
  const Fields& shape = round[0].problem;
  Print(Join("m=", shape.Get("m"), " n=", shape.Get("n"), " k=", shape.Get("k"),
             " on the NPU's host model: counts, not times"));
  std::vector<std::vector<std::string>> rows = {
      {"kernel", "tiles", "status", "bytes_moved", "l1_to_l0_bytes", ""}};
  for (const Result& result : round) {
    const auto count = [&](const char* name) {
      return result.status == Status::kPassed ? result.details.Get(name) : "-";
    };
    rows.push_back({result.kernel, count("tiles"), StatusName(result.status), count("bytes_moved"),
                    count("l1_to_l0_bytes"), result.reason});
  }
  PrintKernelRows(rows);
}

}  // namespace kw::bench
