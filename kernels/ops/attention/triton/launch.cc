// The host's side of attention in Triton: what an instance takes, and what it launches.
#include "kernels/ops/attention/triton/launch.h"

#include "kernels/ops/attention/sight.h"

namespace kw::triton {
namespace {

// Positions and tasks have 32 bits, and a kernel adds up to four of them.
constexpr int64_t kLongest = int64_t{1} << 29;
// As in tiles.py and families.yaml.
constexpr int64_t kPlanNumbers = 8, kMostSplits = 64;

// The tiles that cover a length, none of which crosses a block.
int64_t TilesOf(int64_t length, int64_t side, int64_t tile) {
  return length / side * CeilDiv(side, tile) + CeilDiv(length % side, tile);
}

// Whether a tile may hold a key that some of its queries do not see, and so pass on a NaN.
bool HidesWithinTiles(const Attention::Args& a) {
  const bool by_query =
      a.causal || a.window_left || a.window_right || (a.key_range.data && a.key_range.row_stride);
  return a.bias.data || a.block_masks.data || (by_query && a.s_q > 1);
}

// The heads of a group become the queries of one head, so that its keys are read once. They must
// have one query each, and share their lists.
bool FoldHeads(Attention::Args& a) {
  const auto varies = [](const kw_array& list) { return list.data && list.head_stride; };
  if (a.s_q != 1 || varies(a.sabi) || varies(a.mask_index)) return false;
  a.s_q = a.heads / a.kv_heads, a.heads = a.kv_heads;
  a.q.row_stride = a.q.head_stride, a.q.head_stride *= a.s_q;
  a.bias.row_stride = a.bias.head_stride, a.bias.head_stride *= a.s_q;
  for (kw_array* each : {&a.sabi, &a.mask_index, &a.block_masks, &a.key_range}) {
    each->row_stride = 0;
  }
  return true;
}

struct Strided {
  std::string name;
  kw_tensor tensor;
  int64_t batch, heads, rows;
};

// One call's launches, which share their arguments. With no workspace, it only counts its bytes.
class Call {
 public:
  Call(const Instance& instance, const Tiling& tiling, const Attention::Args& args, char* workspace)
      : a(args), instance_(instance), tiling_(tiling), workspace_(workspace) {
    if (!a.sabi.data) a.block_q = a.block_kv = tiling.tile;
    // Kernels clamp a page's number, and here there is none to clamp it to.
    if (a.page_table.data && a.pages == 0) a.s_kv = 0;
  }

  size_t Attend(bool decodes) {
    const Attention::Args given = a;
    const Strided out = {"out", a.out, a.batch, a.heads, a.s_q};
    const int64_t rows = a.batch * a.heads * a.s_q;
    const bool folded = decodes && FoldHeads(a);
    Describe(given, {out}, folded);
    const int64_t tasks = SurveyQueries(), splits = decodes ? SplitsFor(tasks) : 1;
    values_.Number("splits", splits).Number("lse_split", rows);
    if (decodes) {
      const int64_t row = splits * a.v_head_size;
      void* const parts = Room("parts", rows * row, "fp32");
      Pass({"out", {parts, a.heads * a.s_q * row, a.s_q * row, row}, a.batch, a.heads, a.s_q},
           "fp32");
      values_.Pointer("lse", Room("logs", rows * splits, "fp32"), "fp32");
    } else {
      PassLse(rows);
    }
    StartAndMend("forward.attend", tasks * splits, HidesWithinTiles(given));
    if (!decodes) return used_;
    Pass(out, NameOf(a.dtype));
    PassLse(rows);
    values_.Number("heads", given.heads).Number("s_q", given.s_q).Number("SPLITS", kMostSplits);
    Start("forward.merge", rows);
    return used_;
  }

  size_t Differentiate(const AttentionBackward::Args& b) {
    Describe(b,
             {{"out", a.out, a.batch, a.heads, a.s_q},
              {"d_out", b.d_out, a.batch, a.heads, a.s_q},
              {"d_q", b.d_q, a.batch, a.heads, a.s_q},
              {"d_k", b.d_k, a.batch, a.kv_heads, a.s_kv},
              {"d_v", b.d_v, a.batch, a.kv_heads, a.s_kv}},
             false);
    const int64_t heads = a.batch * a.heads;
    PassLse(heads * a.s_q);
    values_.Pointer("d_lse", b.d_lse, b.d_lse ? "fp32" : nullptr);
    for (const char* name : {"delta", "norm"}) Room(name, heads * a.s_q, "fp32");
    StartAndMend("backward.of_queries", SurveyQueries(), HidesWithinTiles(a));

    const int64_t rows = a.sabi.data && a.sabi_width ? CeilDiv(a.s_q, a.block_q) : 0;
    const int64_t columns = CeilDiv(a.s_kv, a.block_kv);
    values_.None("lists").None("numbers").Number("rows", rows).Number("columns", columns);
    if (a.sabi.data) {
      Room("lists", heads * columns * (rows + 1), "int32");
      if (a.mask_index.data) Room("numbers", heads * columns * (rows + 1), "int32");
      values_.Number("halvings", 64 - __builtin_clzll(a.sabi_width | 1));
      Start("survey.transpose", heads * columns);
    }
    const int64_t tiles = Plan(a.s_kv, a.block_kv);
    Start("survey.survey_keys", heads * tiles);
    StartAndMend("backward.of_keys", a.batch * a.kv_heads * tiles, HidesWithinTiles(a));
    return used_;
  }

 private:
  // The band is that of the call as it was `given`, whose one query stays put once heads are
  // folded.
  void Describe(const Attention::Args& given, std::vector<Strided> tensors, bool folded) {
    const int64_t homes = a.page_table.data ? a.pages : a.batch;
    const int64_t keys = a.page_table.data ? a.page_size : a.s_kv;
    tensors.insert(tensors.end(), {{"q", a.q, a.batch, a.heads, a.s_q},
                                   {"k", a.k, homes, a.kv_heads, keys},
                                   {"v", a.v, homes, a.kv_heads, keys}});
    vector_ = instance_.IsForAscend() || !AllowVectors(tensors) ? 1 : 16 / SizeOf(a.dtype);
    if (!workspace_) return;
    for (const Strided& each : tensors) Pass(each, NameOf(a.dtype));
    Pass("key_range", a.key_range, a.s_q);
    Pass("sabi", a.sabi, a.s_q && a.sabi_width);
    Pass("index", a.mask_index, a.s_q && a.sabi_width);
    Pass("mask", a.block_masks, a.masks);
    Pass("bias", a.bias, a.s_q && a.s_kv);
    Pass("table", a.page_table, a.s_kv);
    const int64_t diagonal = DiagonalOf(given), right = given.causal ? 1 : given.window_right;
    values_.Number("left", given.window_left ? given.window_left - 1 - diagonal : given.s_q);
    values_.Number("right", right ? right + diagonal : a.s_kv).Number("moves", !folded);
    values_.Number("heads", a.heads).Number("kv_heads", a.kv_heads);
    values_.Number("group", a.heads / a.kv_heads).Number("s_q", a.s_q).Number("s_kv", a.s_kv);
    values_.Number("head_size", a.head_size / vector_);
    values_.Number("v_head_size", a.v_head_size / vector_);
    values_.Number("block_q", a.block_q).Number("block_kv", a.block_kv);
    for (const auto& [name, count] : {std::pair{"sabi_width", a.sabi_width},
                                      {"masks", a.masks},
                                      {"pages", a.pages},
                                      {"page_size", a.page_size}}) {
      values_.Number(name, Min(count, INT_MAX));
    }
    values_.Number("TILE", tiling_.tile).Number("STEP", tiling_.step);
    values_.Number("HEAD", tiling_.head_size).Number("VECTOR", vector_);
    values_.Real("scale", a.scale).None("softcap");
    if (a.softcap) values_.Real("softcap", a.softcap);
  }

  // Loads of 16 bytes need all this. The offsets within a tile then have 32 bits.
  bool AllowVectors(const std::vector<Strided>& tensors) const {
    const int64_t elements = 16 / SizeOf(a.dtype);
    const auto is_near = [](int64_t stride) { return std::abs(stride) < 1 << 22; };
    for (const auto& [name, t, batch, heads, rows] : tensors) {
      if (reinterpret_cast<uintptr_t>(t.data) % 16 || (batch > 1 && t.batch_stride % elements) ||
          (heads > 1 && t.head_stride % elements) ||
          (rows > 1 && (t.row_stride % elements || !is_near(t.row_stride)))) {
        return false;
      }
    }
    for (const kw_array& each : {a.bias, a.block_masks}) {
      if (each.data && !(is_near(each.row_stride) && is_near(each.column_stride))) return false;
    }
    return a.head_size % elements == 0 && a.v_head_size % elements == 0;
  }

  void Pass(const Strided& given, const char* type) {
    const auto& [name, t, batch, heads, rows] = given;
    values_.Pointer(name, batch && heads && rows ? t.data : nullptr, type);
    values_.Number(name + "_batch", batch > 1 ? t.batch_stride / vector_ : 0);
    values_.Number(name + "_head", heads > 1 ? t.head_stride / vector_ : 0);
    values_.Number(name + "_row", rows > 1 ? t.row_stride / vector_ : 0);
  }

  // An empty array may point anywhere, which Triton would refuse. A bool is passed as its byte.
  void Pass(const std::string& name, const kw_array& array, bool has_elements) {
    const kw_dtype dtype = array.dtype == KW_BOOL ? KW_INT8 : array.dtype;
    const char* const type = !array.data ? nullptr : dtype == KW_UINT16 ? "int16" : NameOf(dtype);
    const kw_array known = array.data ? array : kw_array{nullptr, dtype, 0, 0, 0, 1};
    values_.Pointer(name, has_elements ? array.data : nullptr, type);
    values_.Number(name + "_batch", known.batch_stride).Number(name + "_head", known.head_stride);
    values_.Number(name + "_row", known.row_stride).Number(name + "_column", known.column_stride);
  }

  void PassLse(int64_t rows) {
    a.lse ? void(values_.Pointer("lse", a.lse, "fp32")) : void(Room("lse", rows, "fp32"));
  }

  // A part of the workspace, for so many numbers of 4 bytes.
  void* Room(const char* name, int64_t numbers, const char* type) {
    char* const first = workspace_ ? workspace_ + used_ : nullptr;
    used_ += RoundUp(4 * numbers, 64);
    values_.Pointer(name, numbers ? first : nullptr, type);
    return first;
  }

  // Makes room for the plan of each tile of each head. Returns the tiles of one.
  int64_t Plan(int64_t length, int64_t side) {
    const int64_t tiles = TilesOf(length, side, tiling_.tile);
    values_.Number("head_tiles", tiles);
    Room("plans", a.batch * a.heads * tiles * kPlanNumbers, "int32");
    return tiles;
  }

  int64_t SurveyQueries() {
    const int64_t tasks = a.batch * a.heads * Plan(a.s_q, a.block_q);
    for (const char* name : {"firsts", "ends"}) Room(name, a.batch * a.heads * a.s_q, "int32");
    Start("survey.survey_queries", tasks);
    return tasks;
  }

  // Enough for several programs on each core, while each still has two steps.
  int64_t SplitsFor(int64_t tasks) const {
    const int64_t wanted = 3 * CurrentDevice().cores / tasks;
    return Max(1, Min(Min(wanted, kMostSplits), a.s_kv / (2 * tiling_.step)));
  }

  void Start(const char* function, int64_t tasks) {
    if (!workspace_) return;
    if (!instance_.IsForAscend()) return Launch(instance_, function, tasks, values_.None("tasks"));
    values_.Number("tasks", tasks);
    Launch(instance_, function, Min(tasks, CurrentDevice().cores), values_);
  }

  void StartAndMend(const char* function, int64_t tasks, bool mends) {
    for (int pass = 0; pass <= mends; ++pass) {
      values_.Number("MENDS", pass);
      Start(function, tasks);
    }
  }

  Attention::Args a;
  const Instance& instance_;
  const Tiling& tiling_;
  char* const workspace_;
  Arguments values_;
  int64_t vector_ = 1, used_ = 0;
};

template <class Op>
class AttentionKernel final : public Kernel<Op> {
 public:
  using Args = typename Op::Args;

  AttentionKernel(const Instance& instance, const Tiling& tiling, bool decodes)
      : Kernel<Op>(instance.name,
                   {SetOf(tiling.dtype), SetOf(tiling.dtype), KW_FP32, SetOf(tiling.dtype)},
                   instance.needs()),
        instance_(instance),
        tiling_(tiling),
        decodes_(decodes),
        too_wide_(Join("it takes head sizes up to ", tiling.head_size)) {}

  const char* Refusal(const Args& a) const override {
    if (Max(a.head_size, a.v_head_size) > tiling_.head_size) return too_wide_.c_str();
    if (decodes_ && a.s_q > Attention::kDecodedQueries) return "it decodes at most 4 queries";
    if (tiling_.shared_bytes > CurrentDevice().shared_bytes) {
      return "this GPU has too little shared memory";
    }
    const int64_t longest = Max(a.s_q, a.s_kv), least_tile = Min(tiling_.tile, KW_MIN_BLOCK_SIDE);
    if (longest >= kLongest ||
        double(a.batch) * a.heads * (2 * longest / least_tile + 4) >= INT_MAX) {
      return "it takes below 2^29 queries and keys, and below 2^30 tiles of them";
    }
    // Ascend would give each element 32 bytes of its buffer.
    const auto is_strided = [&](const kw_array& each) {
      return each.data && each.column_stride != 1;
    };
    if (instance_.IsForAscend() && (is_strided(a.bias) || is_strided(a.block_masks))) {
      return "on Ascend, the last axis of a bias or of block_masks must be contiguous";
    }
    return nullptr;
  }

  // Decoding, then the least padding of the heads, then how full the tiles are, less a step's cost.
  int Fitness(const Args& a) const override {
    const auto share = [](int64_t size, int tile) {
      return (size ? double(size) / RoundUp(size, tile) : 1) * tile / (tile + 16);
    };
    const int64_t queries = a.sabi.data ? Min(a.block_q, a.s_q) : a.s_q;
    const int64_t keys = a.sabi.data ? Min(a.block_kv, a.s_kv) : a.s_kv;
    return 1e4 * (1000 * decodes_ - tiling_.head_size +
                  share(queries, tiling_.tile) * share(keys, tiling_.step));
  }

  size_t WorkspaceBytes(const Args& a, const kw_launch&) const override {
    return Queue(a, nullptr);
  }

  void Run(const Args& a, const kw_launch& launch) const override {
    if (!launch.no_wait && (a.sabi.data || a.key_range.data || a.page_table.data) &&
        !IsCapturing()) {
      Attention::CheckContents(a, Read);
    }
    const size_t bytes = Queue(a, nullptr);
    Queue(a, Workspace(Max(bytes, 1), launch).data());
  }

 private:
  size_t Queue(const Args& a, char* workspace) const {
    Call call(instance_, tiling_, a, workspace);
    if constexpr (std::is_same_v<Op, Attention>) {
      return call.Attend(decodes_);
    } else {
      return call.Differentiate(a);
    }
  }

  const Instance instance_;
  const Tiling tiling_;
  const bool decodes_;
  const std::string too_wide_;
};

}  // namespace

Kernel<Attention>* Forward(const Instance& instance, const Tiling& tiling) {
  return new AttentionKernel<Attention>(instance, tiling, false);
}

Kernel<Attention>* Decode(const Instance& instance, const Tiling& tiling) {
  return new AttentionKernel<Attention>(instance, tiling, true);
}

Kernel<AttentionBackward>* Backward(const Instance& instance, const Tiling& tiling) {
  return new AttentionKernel<AttentionBackward>(instance, tiling, false);
}

}  // namespace kw::triton
