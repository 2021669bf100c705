#include "kernels/ops/attention/pattern.h"
#include "kernels/ops/attention/problem.h"
#include "kernels/ops/attention/workload_table.h"

namespace kw::bench {
namespace {

constexpr int64_t kLongest = 1 << 26, kMostHeads = 4096;

std::vector<Flag> ShapeFlags(const std::vector<Flag>& others) {
  std::vector<Flag> flags = {
      {"seq", "4096", "query lengths"},
      {"seq_kv", "", "key lengths (default: as --seq)"},
      {"batch", "1", "batch sizes"},
      {"heads", "3", "query heads"},
      {"kv_heads", "", "key and value heads, one number (default: as --heads)"},
      {"dim", "128", "head sizes"},
      {"dtype", "", "of fp32, fp16 and bf16 (default: fp32; cuda: bf16)"},
      {"block", "128x128", "block shapes, query by key"},
      {"causal", nullptr, "a query sees no key after the diagonal"},
      {"align", "top_left", "where the diagonal ends: top_left or bottom_right"}};
  flags.insert(flags.end(), others.begin(), others.end());
  return flags;
}

const std::vector<Flag> kFlags = ShapeFlags(
    {{"sparsity", "0,0.5,0.9", "shares of the blocks to drop"},
     {"frame", "", "none, default or L,R,T,B in blocks (default: default if it fits, else none)"},
     {"shared_pattern", nullptr, "every head keeps the same blocks"},
     {"v_dim", "", "the head size of v, one number (default: as --dim)"},
     {"window", "", "LEFT,RIGHT: the keys seen before and after the diagonal"},
     {"softcap", "", "the bound of the scores"},
     {"dense", nullptr, "pass no sabi, in place of --sparsity"},
     {"key_range", nullptr, "pass a causal mask as ranges of keys, as a model does"},
     {"page_size", "", "keep k and v in shuffled pages, and time a contiguous cache beside them"},
     {"bias", nullptr, "add a bias that the heads share"}});

std::vector<AttentionShape> ShapesOf(const Flags& flags, kw_dtype dtype) {
  const int64_t kv_heads = flags.Given("kv_heads") ? flags.Integer("kv_heads", 1, kMostHeads) : 0;
  const int64_t v_size = flags.Given("v_dim") ? flags.Integer("v_dim", 1, KW_MAX_HEAD_SIZE) : 0;
  std::vector<AttentionShape> shapes;
  for (const int64_t heads : flags.Integers("heads", 1, kMostHeads)) {
    if (kv_heads && heads % kv_heads) throw UsageError("--kv_heads must divide --heads");
    for (const int64_t batch : flags.Integers("batch", 1, kMostHeads)) {
      for (const int64_t s_q : flags.Integers("seq", 1, kLongest)) {
        for (const int64_t s_kv :
             flags.Given("seq_kv") ? flags.Integers("seq_kv", 1, kLongest) : std::vector{s_q}) {
          for (const int64_t size : flags.Integers("dim", 1, KW_MAX_HEAD_SIZE)) {
            shapes.push_back({batch, heads, kv_heads ? kv_heads : heads, s_q, s_kv, size,
                              v_size ? v_size : size, dtype});
          }
        }
      }
    }
  }
  return shapes;
}

// Calls add(shape, options, the fields that only flags tell) for each dtype, block and shape.
template <class Add>
void ForEachCase(const Flags& flags, const Device& device, const Add& add) {
  AttentionOptions options = {};
  Fields fields;
  options.causal = flags.Given("causal");
  options.align = flags.Choice("align", {"top_left", "bottom_right"});
  if (options.align != KW_TOP_LEFT) fields.Text("align", flags.Text("align"));
  if (flags.Given("window")) {
    const std::vector<int64_t> sides = flags.Integers("window", 0, kLongest);
    if (sides.size() != 2) throw UsageError("--window: expected LEFT,RIGHT");
    options.window_left = sides[0] + 1, options.window_right = sides[1] + 1;
    fields.Text("window", Join("(", sides[0], ",", sides[1], ")"));
  }
  if (flags.Given("softcap"))
    fields.Number("softcap", options.softcap = flags.Real("softcap", 1e30));
  for (const kw_dtype dtype : DtypesOf(flags, device, kFloats)) {
    for (const std::string& text : flags.List("block")) {
      const std::vector<std::string> sides = Split(text, 'x');
      if (sides.size() != 2)
        throw UsageError("--block: expected a shape like 128x512, not '", text, "'");
      options.block_q = ParseInteger("block", sides[0], KW_MIN_BLOCK_SIDE, KW_MAX_BLOCK_SIDE);
      options.block_kv = ParseInteger("block", sides[1], KW_MIN_BLOCK_SIDE, KW_MAX_BLOCK_SIDE);
      fields.Number("block_q", options.block_q).Number("block_kv", options.block_kv);
      for (const AttentionShape& shape : ShapesOf(flags, dtype)) {
        options.scale = 1 / std::sqrt(shape.head_size);
        add(shape, options, fields);
      }
    }
  }
}

// The patterns that the flags ask for.
class Patterns {
 public:
  explicit Patterns(const Flags& flags)
      : shared_(flags.Given("shared_pattern")), insists_(flags.Given("frame")) {
    try {
      for (const std::string& text : flags.List("sparsity")) {
        if (!flags.Given("dense")) sparsities.push_back(Sparsity::Parse(text));
      }
    } catch (const Error& error) {
      throw UsageError("--", error.what());
    }
    if (const std::string frame = flags.Text("frame"); frame == "none") {
      frame_ = Frame{};
    } else if (insists_ && frame != "default") {
      if (flags.List("frame").size() != 4)
        throw UsageError("--frame: expected none, default or L,R,T,B");
      const std::vector<int64_t> sides = flags.Integers("frame", 0, 1 << 20);
      frame_ = Frame{sides[0], sides[1], sides[2], sides[3]};
    }
  }

  // Gives `options` its index list, and `entry` its fields. False if there is no such pattern.
  bool Draw(Sparsity sparsity, const AttentionTensors& tensors, AttentionOptions& options,
            Entry& entry) const {
    const AttentionShape& s = tensors.shape;
    const int64_t rows = CeilDiv(s.s_q, options.block_q),
                  columns = CeilDiv(s.s_kv, options.block_kv);
    const Frame frame = FrameFor(options, rows, columns);
    const auto [left, right, top, bottom] = frame;
    const bool framed = sparsity.numerator && left + right + top + bottom;
    entry.fields.Text("frame",
                      framed ? Join("(", left, ",", right, ",", top, ",", bottom, ")") : "-");
    entry.fields.Number("sparsity", sparsity.value());
    if (shared_) entry.fields.Text("pattern", "shared");
    std::optional<Pattern> pattern;
    try {
      pattern.emplace(rows, columns, sparsity, frame);
    } catch (const Error& error) {
      entry.reason = error.what();
      return false;
    }
    entry.details.Number("achieved_sparsity", pattern->achieved_sparsity());
    entry.details.Number("kept_blocks", pattern->kept_blocks());
    entry.details.Number("framed_blocks", pattern->framed_blocks());
    entry.details.Number("extra_blocks_per_row", pattern->extra_per_row());
    const int64_t head = shared_ ? 0 : rows * columns;
    options.kept = 1 - pattern->achieved_sparsity();
    options.sabi_width = columns;
    options.sabi = std::make_shared<Operand>(
        tensors.device, KW_UINT16,
        std::vector<Axis>{
            {s.batch, s.heads * head}, {s.heads, head}, {rows, columns}, {columns, 1}});
    pattern->Fill(reinterpret_cast<uint16_t*>(options.sabi->At(Side::kHost)),
                  shared_ ? 1 : s.batch * s.heads, 1234);
    options.sabi->Upload();
    return true;
  }

  std::vector<Sparsity> sparsities;

 private:
  Frame FrameFor(const AttentionOptions& options, int64_t rows, int64_t columns) const {
    const Frame frame = frame_.value_or(Frame::Default(options.block_q, options.block_kv));
    if (insists_) return frame;
    try {
      for (const Sparsity sparsity : sparsities) Pattern(rows, columns, sparsity, frame);
      return frame;
    } catch (const Error&) {
      return {};
    }
  }

  const bool shared_, insists_;
  std::optional<Frame> frame_;
};

void AddMasks(const AttentionTensors& tensors, bool ranges, bool bias, AttentionOptions& options) {
  const AttentionShape& s = tensors.shape;
  const auto make = [&](kw_dtype dtype, int64_t columns) {
    const std::vector<Axis> axes = {{s.batch, 0}, {s.heads, 0}, {s.s_q, columns}, {columns, 1}};
    return std::make_shared<Operand>(tensors.device, dtype, axes);
  };
  if (bias) (options.bias = make(s.dtype, s.s_kv))->FillRandom(27);
  if (!ranges) return;
  options.key_range = make(KW_INT32, 2);
  auto* bounds = reinterpret_cast<int32_t*>(options.key_range->At(Side::kHost));
  for (int64_t query = 0; query < s.s_q; ++query) {
    *bounds++ = 0, *bounds++ = Max(s.s_kv - s.s_q + query + 1, 1);
  }
  options.key_range->Upload();
}

// A trace does not hold sabi's values, so a call that has one is repeated with half its blocks.
template <class Op>
Fields FlagsOfCall(const Fields& call) {
  Fields flags;
  const std::map<std::string, std::string> spelt_otherwise = {{"b", "batch"}, {"h", "heads"},
                                                              {"s_q", "seq"}, {"s_kv", "seq_kv"},
                                                              {"d", "dim"},   {"d_v", "v_dim"}};
  for (const auto& [field, value, is_text] : call.entries()) {
    if (field.rfind("block_", 0) == 0) continue;
    flags.Text(spelt_otherwise.count(field) ? spelt_otherwise.at(field) : field, value);
  }
  if (call.Get("block_q").empty()) return flags.Flag("dense", true);
  flags.Text("block", call.Get("block_q") + "x" + call.Get("block_kv"));
  if (Op::kId == KW_SELECT_BLOCKS) return flags;
  const bool one_block = std::stoll(call.Get("s_kv")) <= std::stoll(call.Get("block_kv"));
  return flags.Text("sparsity", one_block ? "0" : "0.5").Text("frame", "none");
}

// One entry for each sparsity, and before that of sparsity 0 the dense reference.
template <class Op>
std::vector<Round> SparseRounds(const Flags& flags, const Device& device) {
  const Patterns patterns(flags);
  const bool ranges = flags.Given("key_range"), bias = flags.Given("bias");
  const int64_t page_size =
      flags.Given("page_size") ? flags.Integer("page_size", KW_MIN_PAGE_SIZE, kLongest) : 0;
  if (page_size && Op::kId != KW_ATTENTION) throw UsageError("--page_size: pages have no gradient");
  std::vector<Round> rounds;
  ForEachCase(flags, device, [&](AttentionShape shape, AttentionOptions options, Fields fields) {
    AttentionShape stored = shape;
    if ((stored.page_size = page_size)) {
      if (shape.s_kv % page_size) throw UsageError("--page_size must divide the keys");
      fields.Number("page_size", page_size);
    }
    rounds.push_back([=, &device] {
      const auto tensors =
          std::make_shared<AttentionTensors>(device, stored, Op::kId != KW_ATTENTION);
      AttentionOptions masked = options;
      AddMasks(*tensors, ranges, bias, masked);
      const AttentionOptions unpaged = masked;
      if (page_size) masked.page_table = ShuffledPages(*tensors);
      const auto dense = std::make_shared<AttentionProblem>(Op::kId, tensors, masked);
      const Fields all = CaseOf<Op>(*dense).Add(fields);
      std::vector<Entry> entries;
      if (patterns.sparsities.empty())
        entries.push_back({dense, Fields(all).Text("frame", "-").Number("sparsity", 0)});
      for (const Sparsity sparsity : patterns.sparsities) {
        Entry entry = {nullptr, all};
        if (AttentionOptions sparse = masked; patterns.Draw(sparsity, *tensors, sparse, entry)) {
          entry.problem = std::make_shared<AttentionProblem>(Op::kId, tensors, sparse);
        }
        if (sparsity.numerator == 0) entries.push_back({dense, entry.fields, {}, kDense});
        entries.push_back(entry);
      }
      if (page_size) {
        const auto whole = std::make_shared<AttentionTensors>(device, shape, false);
        entries.push_back({std::make_shared<AttentionProblem>(Op::kId, whole, unpaged),
                           Fields(all).Text("frame", "-").Number("sparsity", 0),
                           {},
                           "contiguous"});
      }
      return entries;
    });
  });
  return rounds;
}

std::vector<Round> SelectionRounds(const Flags& flags, const Device& device) {
  const double top_p = flags.Real("top_p", 1);
  std::vector<Round> rounds;
  ForEachCase(flags, device, [&](AttentionShape shape, AttentionOptions options, Fields fields) {
    rounds.push_back([=, &device] {
      const auto problem = std::make_shared<AttentionProblem>(
          KW_SELECT_BLOCKS, std::make_shared<AttentionTensors>(device, shape, false), options,
          top_p);
      return std::vector<Entry>{
          {problem, CaseOf<SelectBlocks>(*problem).Add(fields).Number("top_p", top_p)}};
    });
  });
  return rounds;
}

template <class Op>
Workload WorkloadOf(const char* summary, const std::vector<Flag>& flags,
                    decltype(Workload::rounds) rounds) {
  const auto presenter = Op::kId == KW_ATTENTION ? AttentionTable : nullptr;
  return {Op::kId, Op::kName, summary, flags, rounds, "auto", presenter, {}, FlagsOfCall<Op>};
}

const AddWorkload kForward(WorkloadOf<Attention>(
    "Verifies block-sparse attention against double precision, then times it against the\n"
    "library's dense path. Every list sweeps.",
    kFlags, SparseRounds<Attention>));
const AddWorkload kBackward(WorkloadOf<AttentionBackward>(
    "Verifies and times the gradients of attention. Every list sweeps.", kFlags,
    SparseRounds<AttentionBackward>));
const AddWorkload kSelection(WorkloadOf<SelectBlocks>(
    "Verifies and times the choice of blocks. Every list sweeps.",
    ShapeFlags({{"top_p", "0.98", "the share of each softmax to keep"}}), SelectionRounds));

}  // namespace
}  // namespace kw::bench
