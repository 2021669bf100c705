#include <cmath>
#include <cstring>

#include "kernels/bench/reference.h"
#include "kernels/cuda/tests/harness.h"
#include "kernels/runtime/numbers.h"
#include "kernels/runtime/random.h"

namespace kw::cuda::test {
namespace {

// Emulation checks every row, and so does a GPU on all but the largest cases.
constexpr int64_t kCheckedRows = 2000;

struct Case {
  int64_t batch, heads, kv_heads, s_q, s_kv;
  kw_causal causal = KW_CAUSAL_NONE;
  int block_q = 0, block_kv = 0;  // 0: dense.
  int kept_percent = 50;
  bool interleaved = false;  // [batch, sequence, heads], with a gap after each row.
  float scale = 0.125;
  bool with_lse = true;
};

struct Variant {
  const char* kernel;
  kw_dtype dtype;
  int64_t head_size;
};

// Asks the library what a kernel takes.
Variant VariantOf(const char* kernel) {
  for (const kw_dtype dtype : {KW_BF16, KW_FP16}) {
    for (const int64_t head_size : {64, 128}) {
      kw_attention_args args{};
      args.dtype = dtype;
      args.head_size = head_size;
      const kw_options options{kernel, 0, nullptr};
      const char* chosen;
      if (kw_attention_choose(&args, &options, &chosen) == KW_OK) return {chosen, dtype, head_size};
    }
  }
  throw Skip{kw_last_error()};
}

class Tensor {
 public:
  Tensor(const Case& c, int64_t heads, int64_t rows, int64_t head_size)
      : shape_{c.batch, heads, rows, head_size},
        strides_(c.interleaved
                     ? kw_tensor{nullptr, rows * heads * (head_size + 8), head_size + 8,
                                 heads * (head_size + 8)}
                     : kw_tensor{nullptr, heads * rows * head_size, rows * head_size, head_size}),
        memory(2 * c.batch * strides_.batch_stride) {}

  kw_tensor View(bool on_device) {
    kw_tensor view = strides_;
    view.data = memory.At(on_device);
    return view;
  }

  void Fill(kw_dtype dtype, Random& random) {
    const auto [batches, heads, rows, head_size] = shape_;
    for (int64_t i = 0; i < batches * heads * rows; ++i) {
      const int64_t offset = i / rows / heads * strides_.batch_stride +
                             i / rows % heads * strides_.head_stride +
                             i % rows * strides_.row_stride;
      bench::FillRandom(static_cast<uint16_t*>(memory.At(false)) + offset, dtype, head_size,
                        random.Next());
    }
  }

 private:
  const int64_t shape_[4];
  const kw_tensor strides_;

 public:
  Mirror memory;
};

class Problem {
 public:
  Problem(const Case& c, const Variant& variant)
      : case_(c),
        variant_(variant),
        rows_(c.block_q ? c.batch * c.heads * CeilDiv(c.s_q, c.block_q) : 0),
        columns_(c.block_q ? CeilDiv(c.s_kv, c.block_kv) : 0),
        q_(c, c.heads, c.s_q, variant.head_size),
        k_(c, c.kv_heads, c.s_kv, variant.head_size),
        v_(c, c.kv_heads, c.s_kv, variant.head_size),
        out_(c, c.heads, c.s_q, variant.head_size),
        lse_(4 * c.batch * c.heads * c.s_q),
        sabi_(2 * rows_ * columns_) {
    Random random(c.s_q * 1000 + c.s_kv);
    for (Tensor* tensor : {&q_, &k_, &v_}) tensor->Fill(variant.dtype, random);
    // The second row is always empty, and the first has the last block, which may be partial.
    for (int64_t row = 0; row < rows_; ++row) {
      uint16_t* next = sabi() + row * columns_;
      for (int column = 0; row != 1 && column < columns_; ++column) {
        if (random.Below(100) < c.kept_percent || (row == 0 && column == columns_ - 1))
          *next++ = column;
      }
    }
  }

  uint16_t* sabi() { return static_cast<uint16_t*>(sabi_.At(false)); }

  kw_attention_args Arguments(bool on_device) {
    const Case& c = case_;
    return {c.batch,
            c.heads,
            c.kv_heads,
            c.s_q,
            c.s_kv,
            variant_.head_size,
            variant_.dtype,
            c.scale,
            c.causal,
            c.block_q,
            c.block_kv,
            static_cast<uint16_t*>(sabi_.At(on_device)),
            q_.View(on_device),
            k_.View(on_device),
            v_.View(on_device),
            out_.View(on_device),
            c.with_lse ? static_cast<float*>(lse_.At(on_device)) : nullptr};
  }

  void Upload() {
    for (Mirror* array : {&q_.memory, &k_.memory, &v_.memory, &out_.memory, &lse_, &sabi_})
      array->Upload();
  }

  kw_status Run(const kw_attention_args& args) {
    const kw_options options{variant_.kernel, 0, Stream()};
    return kw_attention(&args, &options);
  }

  kw_status UploadAndRun() {
    Upload();
    return Run(Arguments(true));
  }

  void Verify() {
    out_.memory.Download();
    lse_.Download();
    const std::string fault = bench::CheckAttention(Arguments(false), kCheckedRows);
    Expect(fault.empty(), fault);
    Expect(out_.memory.Written() == case_.batch * case_.heads * case_.s_q * variant_.head_size,
           "it wrote outside the output, or not all of it");
  }

 private:
  const Case case_;
  const Variant variant_;
  const int64_t rows_, columns_;
  Tensor q_, k_, v_, out_;
  Mirror lse_, sabi_;
};

Case RandomCase(uint64_t seed, int64_t longest) {
  Random random(seed);
  Case c{1 + random.Below(2), 0, 1 + random.Below(2), 1 + random.Below(longest),
         random.Below(2 * longest)};
  c.heads = c.kv_heads * (1 + random.Below(2));
  c.causal = random.Below(3);
  if (random.Below(4)) {
    c.block_q = 32 + random.Below(longest);
    c.block_kv = 32 + random.Below(longest);
  }
  c.kept_percent = 20 + random.Below(60);
  c.interleaved = random.Below(2);
  c.with_lse = random.Below(4);
  return c;
}

void RejectsMalformedLists(const Variant& variant) {
  const std::pair<std::vector<uint16_t>, const char*> lists[] = {
      {{2, 1, KW_SABI_PADDING}, "sabi[0, 0, 1, 1]: block 1 is not in ascending order"},
      {{0, 1, 1}, "sabi[0, 0, 1, 2]: block 1 is repeated"},
      {{0, 60000, KW_SABI_PADDING}, "sabi[0, 0, 1, 1]: block 60000 is past the last block"},
      {{0, KW_SABI_PADDING, 2}, "sabi[0, 0, 1, 2]: block 2 follows the padding"}};
  Problem problem({1, 1, 1, 40, 90, KW_CAUSAL_NONE, 32, 32}, variant);
  for (const auto& [list, message] : lists) {
    std::copy(list.begin(), list.end(), problem.sabi() + 3);
    ExpectError(problem.UploadAndRun(), KW_INVALID_ARGUMENT, message);
  }
  problem.sabi()[4] = 1;
  ExpectOk(problem.UploadAndRun());
  problem.Verify();
}

void Refuses(const Variant& variant) {
  Problem problem({1, 1, 1, 8, 8}, variant);
  const auto with = [&](auto change) {
    kw_attention_args args = problem.Arguments(true);
    change(args);
    return problem.Run(args);
  };
  ExpectError(with([](auto& a) { a.dtype = KW_FP32; }), KW_UNSUPPORTED, "16 kernel needs");
  ExpectError(with([](auto& a) { a.head_size = 32; }), KW_UNSUPPORTED, "head size");
  ExpectError(with([](auto& a) { a.k.row_stride += 4; }), KW_UNSUPPORTED, "alignment");
  ExpectError(with([](auto& a) { a.q.data = static_cast<char*>(a.q.data) + 8; }), KW_UNSUPPORTED,
              "alignment");
  ExpectError(with([](auto& a) { a.s_kv = int64_t{1} << 31; }), KW_UNSUPPORTED, "2^29");
  ExpectError(with([&](auto& a) { a.v = problem.Arguments(false).v; }), KW_INVALID_ARGUMENT,
              "v: the pointer is to host memory");
}

void RunsInGraph(const Variant& variant) {
  Problem problem({1, 1, 1, 70, 100, KW_CAUSAL_NONE, 32, 32}, variant);
  problem.Upload();
  RunAsGraph([&] { ExpectOk(problem.Run(problem.Arguments(true))); });
  problem.Verify();
}

// With one key, its weight is 1 however large its score.
void SurvivesHugeScores(const Variant& variant) {
  Problem problem({1, 1, 1, 16, 1, KW_CAUSAL_NONE, 0, 0, 0, false, 3e12, false}, variant);
  ExpectOk(problem.UploadAndRun());
  problem.Verify();
}

}  // namespace

void AddAttentionTests(std::vector<Test>& tests, bool small) {
  constexpr kw_causal kNone = KW_CAUSAL_NONE, kTop = KW_CAUSAL_TOP_LEFT,
                      kBottom = KW_CAUSAL_BOTTOM_RIGHT;
  std::vector<std::pair<std::string, Case>> cases = {
      {"ragged_dense", {1, 1, 1, 131, 333}},
      {"ragged_sparse_with_empty_row", {1, 1, 1, 270, 406, kNone, 128, 128}},
      {"grouped_heads", {2, 4, 2, 9, 70, kNone, 32, 32, 50, true}},
      {"causal", {1, 1, 1, 200, 200, kTop}},
      {"causal_sparse_wide_blocks", {1, 1, 1, 200, 330, kBottom, 256, 160, 100}},
      {"causal_with_keyless_queries", {1, 1, 1, 150, 17, kBottom}},
      {"no_keys", {1, 2, 1, 5, 0}},
      {"negative_scale", {1, 1, 1, 20, 70, kTop, 0, 0, 0, false, -0.3}},
      {"zero_scale", {1, 1, 1, 20, 70, kBottom, 0, 0, 0, false, 0}},
  };
  if (!small) {
    cases.push_back({"long_sparse", {1, 3, 3, 16406, 16406, kNone, 128, 128, 10}});
    cases.push_back({"long_causal", {2, 8, 2, 2048, 2048, kTop, 0, 0, 0, true}});
  }
  uint64_t seed = 0;
  for (const char* kernel : KernelNames(KW_ATTENTION)) {
    const auto add = [&](const std::string& name, const Case& c) {
      tests.push_back({Join(kernel, "/", name), [=] {
                         Problem problem(c, VariantOf(kernel));
                         ExpectOk(problem.UploadAndRun());
                         problem.Verify();
                       }});
    };
    for (const auto& [name, c] : cases) add(name, c);
    for (int i = 0; i < (small ? 3 : 12); ++i) {
      ++seed;
      add(Join("random_", seed), RandomCase(seed, small ? 80 : 400));
    }
    tests.push_back({Join(kernel, "/huge_scores"), [=] { SurvivesHugeScores(VariantOf(kernel)); }});
  }
  const auto any = [] { return VariantOf(nullptr); };
  tests.push_back({"attention/malformed_lists", [=] { RejectsMalformedLists(any()); }});
  tests.push_back({"attention/refusals", [=] { Refuses(any()); }});
  tests.push_back({"attention/graph", [=] { RunsInGraph(any()); }});
}

}  // namespace kw::cuda::test
