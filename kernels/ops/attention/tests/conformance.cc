#include <algorithm>

#include "kernels/ops/attention/problem.h"
#include "kernels/tests/suite.h"

namespace kw::test {
namespace {

using bench::AttentionOptions;
using bench::AttentionShape;
using bench::AttentionTensors;
using bench::Operand;
using Forward = kw_attention_forward_args;

enum Causal { kNone, kTop, kBottom };

struct Recipe {
  int64_t batch, heads, kv_heads, s_q, s_kv;
  Causal causal = kNone;
  int block_q = 0, block_kv = 0;  // 0: dense.
  int kept_percent = 50;
  bool interleaved = false;
  float scale = 0.125;
  bool with_lse = true;
  uint64_t seed = 0;  // Not 0: draws the head sizes and the options, of those that the kernel has.
  void (*adjust)(const AttentionTensors&, AttentionOptions&) = nullptr;
  int64_t page_size = 0;  // Not 0: k and v are in pages, and s_kv is rounded up to them.
  bool masked = false;    // Most of the listed blocks have a mask.
};

Recipe With(Recipe recipe, int64_t page_size, bool masked) {
  recipe.page_size = page_size, recipe.masked = masked;
  if (page_size) recipe.s_kv = RoundUp(recipe.s_kv, page_size);
  return recipe;
}

// It runs on a device, and yet pads smaller heads.
bool IsTriton(const Subject& kernel) { return kernel.name.rfind("triton", 0) == 0; }

bool IsCuda(const Subject& kernel) { return kernel.on_device && !IsTriton(kernel); }

// The others must refuse them by name. The same kernels take a bias.
bool TakesPagesAndMasks(const Subject& kernel) {
  return !kernel.on_device || kernel.Has("general") || kernel.Has("decode");
}

bool IsAscend(const Subject& kernel) { return kernel.name.rfind("triton9", 0) == 0; }

void Put(const Operand& array, int64_t offset, int64_t value) {
  std::memcpy(array.At(Side::kHost) + offset * SizeOf(array.dtype), &value, SizeOf(array.dtype));
}

// The second row is always empty, and the first has the last block, which may be partial.
void DrawIndexList(const Device& device, const Recipe& r, Random& random,
                   AttentionOptions& options) {
  const int64_t rows = CeilDiv(r.s_q, r.block_q), columns = CeilDiv(r.s_kv, r.block_kv);
  const auto varied = [&] { return r.seed && random.Below(3) == 0; };
  const int64_t batch = varied() ? 1 : r.batch, heads = varied() ? 1 : r.heads;
  const int64_t width = options.sabi_width = varied() ? CeilDiv(columns, 2) : columns;
  const auto sabi = std::make_shared<Operand>(
      device, varied() ? KW_INT32 : KW_UINT16,
      std::vector<Axis>{{r.batch, batch < r.batch ? 0 : heads * rows * width},
                        {r.heads, heads < r.heads ? 0 : rows * width},
                        {rows, width},
                        {width, 1}});
  for (int64_t row = 0; row < batch * heads * rows; ++row) {
    for (int64_t column = 0, kept = 0; row != 1 && column < columns && kept < width; ++column) {
      if (random.Below(100) < r.kept_percent || (row == 0 && column == columns - 1)) {
        Put(*sabi, row * width + kept++, column);
      }
    }
  }
  sabi->Upload();
  options.sabi = sabi;
}

// Mask 0 is scattered, 1 a band, 2 empty and 3 a corner. True is any byte but 0.
void DrawBlockMasks(const Device& device, const Recipe& r, bool any_strides, Random& random,
                    AttentionOptions& options) {
  const int64_t rows = CeilDiv(r.s_q, r.block_q), width = options.sabi_width;
  const auto varied = [&] { return r.seed && random.Below(3) == 0; };
  const int64_t batch = varied() ? 1 : r.batch, heads = varied() ? 1 : r.heads;
  const auto numbers = std::make_shared<Operand>(
      device, KW_INT32,
      std::vector<Axis>{{r.batch, batch < r.batch ? 0 : heads * rows * width},
                        {r.heads, heads < r.heads ? 0 : rows * width},
                        {rows, width},
                        {width, 1}});
  options.masks = 4;
  for (int64_t at = 0; at < batch * heads * rows * width; ++at) {
    Put(*numbers, at, OneOf(random, {-1, 0, 0, 1, 1, 2, 3}));
  }
  const bool transposed = varied() && any_strides;
  const auto masks =
      std::make_shared<Operand>(device, KW_BOOL,
                                std::vector<Axis>{{options.masks, r.block_q * r.block_kv},
                                                  {1, 0},
                                                  {r.block_q, transposed ? 1 : r.block_kv},
                                                  {r.block_kv, transposed ? r.block_q : 1}});
  for (int64_t query = 0; query < r.block_q; ++query) {
    for (int64_t key = 0; key < r.block_kv; ++key) {
      const bool shown[] = {random.Below(2) == 0, std::abs(key - query - 7) < 5, false,
                            query < 9 && key > r.block_kv - 12};
      for (int64_t mask = 0; mask < options.masks; ++mask) {
        Put(*masks, mask * masks->stride(0) + query * masks->stride(2) + key * masks->stride(3),
            shown[mask] * OneOf(random, {1, 1, 128, 2}));
      }
    }
  }
  numbers->Upload();
  masks->Upload();
  options.mask_index = numbers, options.block_masks = masks;
}

// Shuffled, and some of them used twice.
void DrawPages(const AttentionTensors& tensors, Random& random, AttentionOptions& options) {
  const AttentionShape& s = tensors.shape;
  const int64_t width = s.s_kv / s.page_size, step = 1 + random.Below(2);
  const auto shuffled = bench::ShuffledPages(tensors);
  const auto table = std::make_shared<Operand>(
      tensors.device, OneOf(random, {KW_INT32, KW_INT64}),
      std::vector<Axis>{{s.batch, width * step}, {1, 0}, {1, 0}, {width, step}});
  for (int64_t at = 0; at < s.batch * width; ++at) {
    const int64_t from = random.Below(5) ? at : random.Below(s.batch * width);
    Put(*table, at * step, IntegerAt(KW_INT32, shuffled->At(Side::kHost), from));
  }
  table->Upload();
  options.page_table = table;
}

// `range_of` gives each row's pair. Keys that none of them holds become NaN, and the entries of a
// page table before and after them all are no pages.
void SetKeyRanges(const AttentionTensors& tensors, kw_dtype dtype, int64_t rows,
                  const std::function<std::pair<int64_t, int64_t>(int64_t row)>& range_of,
                  AttentionOptions& options) {
  const AttentionShape& s = tensors.shape;
  const auto ranges = std::make_shared<Operand>(
      tensors.device, dtype,
      std::vector<Axis>{{s.batch, 2 * rows}, {1, 0}, {s.s_q, rows == 1 ? 0 : 2}, {2, 1}});
  const Operand* const table = options.page_table.get();
  const int64_t slots = table ? s.page_size : s.s_kv;
  std::vector<bool> seen(s.batch * s.s_kv);
  for (int64_t batch = 0; batch < s.batch; ++batch) {
    const auto entry = [&](int64_t key) {
      return batch * table->stride(0) + key / slots * table->stride(3);
    };
    int64_t lowest = s.s_kv, highest = -1;
    for (int64_t row = 0; row < rows; ++row) {
      const auto [first, end] = range_of(row);
      Put(*ranges, 2 * (batch * rows + row), first);
      Put(*ranges, 2 * (batch * rows + row) + 1, end);
      for (int64_t key = Max(first, 0); key < Min(end, s.s_kv); ++key) {
        const int64_t page =
            table ? IntegerAt(table->dtype, table->At(Side::kHost), entry(key)) : batch;
        seen[page * slots + key % slots] = true;
        lowest = Min(lowest, key), highest = Max(highest, key);
      }
    }
    for (int64_t key = 0; table && key < s.s_kv; key += slots) {
      if (key + slots <= lowest || key > highest) Put(*table, entry(key), batch ? 1 << 30 : -1);
    }
  }
  for (int64_t i = 0; i < s.batch * s.s_kv; ++i) {
    for (int64_t head = 0; !seen[i] && head < s.kv_heads; ++head) {
      for (const Operand* keys : {&tensors.k, &tensors.v}) {
        Put(*keys,
            i / slots * keys->stride(0) + head * keys->stride(1) + i % slots * keys->stride(2), -1);
      }
    }
  }
  ranges->Upload();
  tensors.k.Upload();
  tensors.v.Upload();
  if (table) table->Upload();
  options.key_range = ranges;
}

// Ranges that are shared, or short and scattered.
void DrawKeyRanges(const AttentionTensors& tensors, Random& random, AttentionOptions& options) {
  const AttentionShape& s = tensors.shape;
  const int64_t rows = random.Below(2) ? 1 : s.s_q, longest = OneOf(random, {3, 40, s.s_kv + 1});
  const auto range_of = [&](int64_t) {
    const int64_t first = random.Below(s.s_kv / 2 + 1);
    return std::pair{first, std::clamp<int64_t>(first - 1 + random.Below(longest + 1), 0, s.s_kv)};
  };
  SetKeyRanges(tensors, OneOf(random, {KW_INT32, KW_INT64}), rows, range_of, options);
}

void DrawLimitsOfSelection(const AttentionTensors& tensors, Random& random,
                           AttentionOptions& options) {
  const AttentionShape& s = tensors.shape;
  if (random.Below(2)) options.top_k = 1 + random.Below(6);
  if (random.Below(2)) DrawKeyRanges(tensors, random, options);
  if (random.Below(2)) return;
  options.keep_ranges = 2;
  options.keep = std::make_shared<Operand>(tensors.device, OneOf(random, {KW_INT32, KW_INT64}),
                                           std::vector<Axis>{{s.batch, 4}, {1, 0}, {2, 2}, {2, 1}});
  for (int64_t at = 0; at < 4 * s.batch; at += 2) {
    const int64_t first = random.Below(s.s_kv + 1);
    Put(*options.keep, at, first);
    Put(*options.keep, at + 1, Min(first + random.Below(40), s.s_kv));
  }
}

void DrawBias(const AttentionTensors& tensors, bool any_strides, Random& random,
              AttentionOptions& options) {
  const AttentionShape& s = tensors.shape;
  std::vector<Axis> axes = {{s.batch, 0}, {s.heads, 0}, {s.s_q, 0}, {s.s_kv, 0}};
  int64_t stride = 1;
  const int innermost = any_strides ? OneOf(random, {3, 3, 2, 1}) : 3;
  for (int i = 0; i < 4; ++i) {
    Axis& axis = axes[(innermost + 4 - i) % 4];
    if (random.Below(4) || !(any_strides || i))
      axis.stride = std::exchange(stride, stride * axis.size);
  }
  const auto bias =
      std::make_shared<Operand>(tensors.device, OneOf(random, {KW_FP32, s.dtype, KW_BOOL}), axes);
  bias->FillRandom(random.Next());
  if (bias->dtype == KW_FP32) {
    for (int64_t at = 0; at < stride && s.s_q && s.s_kv; at += 1 + random.Below(9)) {
      Put(*bias, at, BitCast<uint32_t>(-INFINITY));
    }
  }
  bias->Upload();
  options.bias = bias;
}

std::unique_ptr<Problem> Make(const Device& device, kw_operation operation, const Subject& kernel,
                              const Recipe& r) {
  Random random(r.seed + r.s_q * 1000 + r.s_kv);
  const auto sometimes = [&] {
    return r.seed && operation != KW_SELECT_BLOCKS && random.Below(3) == 0;
  };
  const auto size = [&] {
    return OneOf(random, {1, 7, 16, 33, 40, 64, kernel.small || IsTriton(kernel) ? 5 : 130});
  };
  AttentionShape shape = {
      r.batch,       r.heads,    r.kv_heads, r.s_q,
      r.s_kv,        0,          0,          kernel.dtype().value_or(random.Below(3)),
      r.interleaved, r.page_size};
  const bool any_size = r.seed && !IsCuda(kernel);
  shape.head_size = any_size ? size() : kernel.Has("d128") ? 128 : kernel.on_device ? 64 : 36;
  for (const int largest : {256, 512}) {
    if (!r.seed && kernel.Has(Join("d", largest))) shape.head_size = largest;
  }
  shape.v_head_size = sometimes() && any_size ? size() : shape.head_size;
  if (r.s_q == 3 && r.s_kv == 5) shape.head_size = shape.v_head_size = KW_MAX_HEAD_SIZE;
  const auto tensors =
      std::make_shared<AttentionTensors>(device, shape, operation == KW_ATTENTION_BACKWARD);

  AttentionOptions options = {r.scale, r.causal != kNone};
  options.align = r.causal == kBottom || sometimes() ? KW_BOTTOM_RIGHT : KW_TOP_LEFT;
  options.block_q = r.block_q, options.block_kv = r.block_kv, options.with_lse = r.with_lse;
  // Emulation checks every row of a device's kernel.
  options.checked_rows = kernel.on_device ? 2000 : kernel.small ? 24 : 60;
  if (operation == KW_SELECT_BLOCKS) {
    options.scale = 4 / std::sqrt(shape.head_size);
    if (!r.block_q) options.block_q = options.block_kv = KW_MIN_BLOCK_SIDE;
    if (r.seed) DrawLimitsOfSelection(*tensors, random, options);
    return std::make_unique<bench::AttentionProblem>(operation, tensors, options,
                                                     OneOf(random, {30, 90, 98, 100}) / 100.0);
  }
  if (r.block_q) DrawIndexList(device, r, random, options);
  if (r.masked) DrawBlockMasks(device, r, !IsAscend(kernel), random, options);
  if (r.page_size) DrawPages(*tensors, random, options);
  if (sometimes()) options.window_left = 1 + random.Below(100);
  if (sometimes()) options.window_right = 1 + random.Below(100);
  const bool is_general = TakesPagesAndMasks(kernel);
  if (sometimes() && (is_general || IsCuda(kernel))) options.softcap = OneOf(random, {1, 50});
  if (sometimes()) DrawKeyRanges(*tensors, random, options);
  if (sometimes() && is_general) DrawBias(*tensors, !IsAscend(kernel), random, options);
  if (r.adjust) r.adjust(*tensors, options);
  return std::make_unique<bench::AttentionProblem>(operation, tensors, options);
}

Recipe RandomRecipe(Random& random, int64_t longest) {
  Recipe r = {1 + random.Below(2), 0, 1 + random.Below(2), 1 + random.Below(longest),
              random.Below(2 * longest)};
  r.heads = r.kv_heads * (1 + random.Below(3));
  r.causal = Causal(random.Below(3));
  if (random.Below(2)) {
    r.block_q = KW_MIN_BLOCK_SIDE + random.Below(longest);
    r.block_kv = KW_MIN_BLOCK_SIDE + random.Below(longest);
  }
  r.kept_percent = 20 + random.Below(60);
  r.interleaved = random.Below(2);
  r.with_lse = random.Below(4);
  return r;
}

// Masks over several tiles of the GPU's size, which small random cases do not reach.
std::vector<std::pair<std::string, Recipe>> MaskRecipes() {
  using Tensors = const AttentionTensors&;
  const auto with = [](Recipe recipe, void (*adjust)(Tensors, AttentionOptions&)) {
    return recipe.adjust = adjust, recipe;
  };
  return {
      {"many_tiles", {1, 1, 1, 70, 900}},
      {"window", with({1, 1, 1, 140, 600, kBottom},
                      [](Tensors, AttentionOptions& o) { o.window_left = 300; })},
      {"softcap", with({1, 1, 1, 40, 300}, [](Tensors, AttentionOptions& o) { o.softcap = 2; })},
      {"padded_keys", with({2, 1, 1, 20, 400},
                           [](Tensors t, AttentionOptions& o) {
                             SetKeyRanges(
                                 t, KW_INT32, 1, [](int64_t) { return std::pair{37, 350}; }, o);
                           })},
      {"gaps_between_ranges",
       with({1, 1, 1, 131, 500, kNone, 256, 200, 100}, [](Tensors t, AttentionOptions& o) {
         const auto range_of = [](int64_t row) {
           return std::pair{row % 3 * 170, row % 3 * 170 + row};
         };
         SetKeyRanges(t, KW_INT64, t.shape.s_q, range_of, o);
       })}};
}

// Under a causal mask only the last query sees it, and the others of its tile must not.
void SpoilLastValue(const AttentionTensors& t, AttentionOptions&) {
  for (int64_t column = 0; column < t.shape.v_head_size; ++column) {
    Put(t.v, (t.shape.s_kv - 1) * t.v.stride(2) + column, -1);
  }
  t.v.Upload();
}

// Lists that are longer than a strip of the survey, heads that share their keys, and NaN that
// must not leave its own query.
std::vector<std::pair<std::string, Recipe>> TritonRecipes(kw_operation operation,
                                                          const Subject& kernel) {
  std::vector<std::pair<std::string, Recipe>> recipes = {
      {"wide_list", {1, 1, 1, 2, 4500, kBottom, 32, 32, 5}}};
  if (kernel.Has("decode")) {
    Recipe ranged = {2, 6, 2, 1, 700, kBottom, 0, 0, 0, true}, biased = {1, 20, 1, 1, 300};
    ranged.adjust = [](const AttentionTensors& t, AttentionOptions& o) {
      SetKeyRanges(t, KW_INT64, 1, [](int64_t) { return std::pair{70, 650}; }, o);
      o.window_left = 500;
    };
    biased.adjust = [](const AttentionTensors& t, AttentionOptions& o) {
      Random random(3);
      DrawBias(t, false, random, o);
    };
    recipes.push_back({"group_in_range", ranged});
    recipes.push_back({"group_with_bias", biased});
    recipes.push_back({"split_keys", {1, 4, 1, 1, 1100, kBottom}});
    recipes.push_back({"split_pages", With({1, 4, 1, 1, 500, kBottom}, 16, false)});
  }
  if (operation == KW_ATTENTION_BACKWARD) {
    Recipe spoilt = {1, 1, 1, 12, 12, kTop};
    spoilt.adjust = [](const AttentionTensors& t, AttentionOptions&) {
      for (int64_t column = 0; column < t.shape.v_head_size; ++column) Put(t.d_out, column, -1);
      t.d_out.Upload();
    };
    recipes.push_back({"early_nan_gradient", spoilt});
    recipes.push_back({"tall_list", {1, 1, 1, 4200, 40, kNone, 32, 32, 3}});
    recipes.push_back({"no_queries", {1, 1, 1, 0, 9}});
  }
  return recipes;
}

void AddPagesAndMasks(kw_operation operation, const Subject& kernel, Random& random,
                      std::vector<std::pair<std::string, Recipe>>& recipes) {
  const bool forward = operation == KW_ATTENTION;
  recipes.push_back({"block_masks", With({1, 2, 1, 140, 270, kNone, 128, 128, 100}, 0, true)});
  if (forward) {
    Recipe hidden = {1, 2, 1, 40, 60, kNone, 32, 32, 100}, partly_filled = {2, 2, 1, 20, 300};
    hidden.adjust = SpoilLastValue;
    partly_filled.adjust = [](const AttentionTensors& t, AttentionOptions& o) {
      SetKeyRanges(t, KW_INT32, 1, [](int64_t) { return std::pair{37, 203}; }, o);
    };
    recipes.push_back({"masked_nan_value", With(hidden, 0, true)});
    recipes.push_back({"pages", With({2, 2, 1, 20, 300, kBottom}, 16, false)});
    recipes.push_back({"partly_filled_pages", With(partly_filled, 16, false)});
  }
  for (int i = 0; i < (kernel.small ? 6 : 18); ++i) {
    Recipe r = RandomRecipe(random, kernel.small ? 80 : 170);
    r.seed = random.Next();
    if (kernel.Has("decode") && i % 4 == 0) r.s_kv *= 8;
    const bool paged = forward && i % 3, masked = !paged || i % 3 == 1;
    if (masked && !r.block_q) r.block_q = r.block_kv = KW_MIN_BLOCK_SIDE;
    recipes.push_back({Join("random_", paged ? "pages_" : "", masked ? "masks_" : "", i),
                       With(r, paged ? OneOf(random, {16, 16, 17, 48, 256}) : 0, masked)});
  }
}

std::vector<std::pair<std::string, Recipe>> Recipes(kw_operation operation, const Subject& kernel) {
  std::vector<std::pair<std::string, Recipe>> recipes = {
      {"ragged_sparse_with_empty_row", {1, 1, 1, 270, 406, kNone, 128, 128}},
      {"ragged_dense", {1, 1, 1, 131, 333}},
      {"grouped_heads", {2, 4, 2, 9, 70, kNone, 32, 32, 50, true}},
      {"causal", {1, 1, 1, 200, 200, kTop}},
      {"causal_sparse_wide_blocks", {1, 1, 1, 200, 330, kBottom, 256, 160, 100}},
      {"causal_with_keyless_queries", {1, 1, 1, 150, 17, kBottom}},
      {"no_keys", {1, 2, 1, 5, 0}},
      {"negative_scale", {1, 1, 1, 20, 70, kTop, 0, 0, 0, false, -0.3}},
      {"zero_scale", {1, 1, 1, 20, 70, kBottom, 0, 0, 0, false, 0}}};
  // With one key, its weight is 1 however large its score.
  if (operation == KW_ATTENTION) {
    recipes.push_back({"huge_scores", {1, 1, 1, 16, 1, kNone, 0, 0, 0, false, 3e12, false}});
    recipes.push_back({"late_nan_value",
                       {1, 2, 1, 40, 40, kBottom, 0, 0, 0, false, 0.125, true, 0, SpoilLastValue}});
  }
  if (!kernel.on_device) {
    if (kernel.Has("decode")) recipes[0].second = {1, 4, 2, 4, 2200, kBottom, 128, 100};
    if (operation == KW_SELECT_BLOCKS) recipes[0].second = {1, 4, 2, 600, 700, kBottom, 32, 40};
    recipes.push_back({"largest_heads", {1, 1, 1, 3, 5}});
    recipes.push_back({"no_queries", {1, 1, 1, 0, 9}});
    if (!kernel.small) recipes.push_back({"many_groups", {5, 5, 5, 40, 150, kTop}});
  } else if (!kernel.small) {
    recipes.push_back({"long_sparse", {1, 3, 3, 16406, 16406, kNone, 128, 128, 10}});
    recipes.push_back({"long_causal", {2, 8, 2, 2048, 2048, kTop, 0, 0, 0, true}});
  }
  if (kernel.on_device) {
    for (const auto& recipe : MaskRecipes()) {
      const bool has_softcap = IsCuda(kernel) || TakesPagesAndMasks(kernel);
      if (has_softcap || recipe.first != "softcap") recipes.push_back(recipe);
    }
  }
  if (IsTriton(kernel)) {
    for (const auto& recipe : TritonRecipes(operation, kernel)) recipes.push_back(recipe);
  }
  Random random = RandomFor(kernel);
  for (int i = 0; i < (IsCuda(kernel) ? 6 : 12) * (kernel.small ? 1 : 4); ++i) {
    Recipe r = RandomRecipe(random, kernel.small ? 80 : kernel.on_device ? 400 : 170);
    r.seed = random.Next();
    if ((kernel.Has("decode") && i % 4 == 0) || (operation == KW_SELECT_BLOCKS && i % 2))
      r.s_kv *= 8;
    recipes.push_back({Join("random_", i), r});
  }
  if (operation != KW_SELECT_BLOCKS && TakesPagesAndMasks(kernel)) {
    AddPagesAndMasks(operation, kernel, random, recipes);
  }
  for (auto& [name, r] : recipes) {
    if (kernel.Has("decode") && r.s_q > 4) r.s_q = 1 + r.s_q % 4;
  }
  return recipes;
}

// The device is given the bad values, and the reference what they are documented to mean.
void AddUncheckedFaults(const Subject& kernel, std::vector<Case>& cases) {
  const auto add = [&](const char* name, Recipe r,
                       void (*adjust)(const AttentionTensors&, AttentionOptions&)) {
    r.adjust = adjust;
    if (kernel.Has("decode")) r.s_q = 4;
    cases.push_back(
        {name, [=](const Device& device) { return Make(device, KW_ATTENTION, kernel, r); }});
    cases.back().no_wait = true;
  };
  add("unchecked_malformed_lists", {1, 4, 1, 20, 500, kNone, 128, 128}, [](const auto&, auto& o) {
    constexpr int kEnd = KW_SABI_PADDING;
    const int bad[] = {0, 2, 1, 3, 1, 1, 2, 3, 60000, 0, 1, 2, 0, kEnd, 2, 3};
    const int meant[] = {0,    2,    kEnd, kEnd, 1, kEnd, kEnd, kEnd,
                         kEnd, kEnd, kEnd, kEnd, 0, kEnd, kEnd, kEnd};
    for (int i = 0; i < 16; ++i) Put(*o.sabi, i, bad[i]);
    o.sabi->Upload();
    for (int i = 0; i < 16; ++i) Put(*o.sabi, i, meant[i]);
  });
  add("unchecked_ranges", {1, 1, 1, 20, 150}, [](const auto& t, auto& o) {
    constexpr int64_t kBounds[] = {-(int64_t{1} << 40), -1, 70, 151, int64_t{1} << 32};
    const auto range_of = [&](int64_t row) {
      return std::pair{kBounds[row % 5], kBounds[1 + row / 5]};
    };
    SetKeyRanges(t, KW_INT64, t.shape.s_q, range_of, o);
  });
}

void AddRefusals(const Subject& kernel, std::vector<Case>& cases) {
  const Case valid = {"", [=](const Device& device) {
                        return Make(device, KW_ATTENTION, kernel, {1, 2, 1, 4, 90, kNone, 32, 32});
                      }};
  const auto refuses = [&](const char* name, kw_status status, const char* message, auto change) {
    cases.push_back(
        Failing<Forward>(valid, name, status, message, [=](Forward& a, Problem&) { change(a); }));
  };
  const std::pair<std::vector<uint16_t>, const char*> lists[] = {
      {{2, 1, KW_SABI_PADDING}, "sabi[0, 1, 0, 1]: block 1 is not in ascending order"},
      {{0, 1, 1}, "sabi[0, 1, 0, 2]: block 1 is repeated"},
      {{0, 60000, KW_SABI_PADDING}, "sabi[0, 1, 0, 1]: block 60000 is past the last block"},
      {{0, KW_SABI_PADDING, 2}, "sabi[0, 1, 0, 2]: block 2 follows the padding"}};
  for (const auto& [list, message] : lists) {
    const auto make = [=, list = list](const Device& device) {
      const AttentionShape shape = {1,
                                    2,
                                    1,
                                    4,
                                    90,
                                    kernel.Has("d128") ? 128 : 64,
                                    kernel.Has("d128") ? 128 : 64,
                                    kernel.dtype().value_or(KW_FP32)};
      AttentionOptions options = {1};
      options.block_q = options.block_kv = 32, options.sabi_width = 3;
      options.sabi = std::make_shared<Operand>(device, KW_UINT16,
                                               std::vector<Axis>{{1, 6}, {2, 3}, {1, 3}, {3, 1}});
      for (int i = 0; i < 3; ++i) Put(*options.sabi, 3 + i, list[i]);
      options.sabi->Upload();
      return std::make_unique<bench::AttentionProblem>(
          KW_ATTENTION, std::make_shared<AttentionTensors>(device, shape, false), options);
    };
    cases.push_back(Failing<Forward>({"", make}, Join("list_", list[1], "_", list[2]),
                                     KW_INVALID_ARGUMENT, message, [](Forward&, Problem&) {}));
  }
  constexpr kw_status kInvalid = KW_INVALID_ARGUMENT, kUnsupported = KW_UNSUPPORTED;
  refuses("negative_window", kInvalid, "window: ", [](Forward& a) { a.window_left = -1; });
  refuses("negative_softcap", kInvalid, "softcap: ", [](Forward& a) { a.softcap = -1; });
  refuses("large_v", kInvalid,
          "v_head_size: ", [](Forward& a) { a.v_head_size = KW_MAX_HEAD_SIZE + 1; });
  refuses("float_ranges", kInvalid,
          "key_range: ", [](Forward& a) { a.key_range = {a.q.data, KW_FP32, 0, 0, 0, 1}; });
  Recipe long_range = {2, 1, 1, 4, 90};
  long_range.adjust = [](const AttentionTensors& t, AttentionOptions& o) {
    SetKeyRanges(t, KW_INT32, 4, [](int64_t row) { return std::pair{0, 88 + row}; }, o);
  };
  const auto rejects = [&](const char* name, const Recipe& recipe, const char* message) {
    const auto make = [=](const Device& device) {
      return Make(device, KW_ATTENTION, kernel, recipe);
    };
    cases.push_back(
        Failing<Forward>({"", make}, name, kInvalid, message, [](Forward&, Problem&) {}));
  };
  rejects("long_range", long_range, "key_range[0, 3, 1]: ");
  const auto ask_for_pages = [](Forward& a) {
    a.page_table = {a.q.data, KW_INT32, 0, 0, 0, 0}, a.page_size = 90, a.pages = 1;
  };
  refuses("small_pages", kInvalid, "page_table: a page must hold at least 16",
          [=](Forward& a) { ask_for_pages(a), a.page_size = 15; });
  refuses("part_of_a_page", kInvalid,
          "s_kv: ", [=](Forward& a) { ask_for_pages(a), a.page_size = 16; });
  refuses("masks_without_numbers", kInvalid,
          "block_masks: ", [](Forward& a) { a.block_masks = {a.q.data, KW_BOOL, 0, 0, 0, 0}; });
  if (TakesPagesAndMasks(kernel)) {
    Recipe bad_page = With({2, 1, 1, 4, 64}, 16, false);
    bad_page.adjust = [](const AttentionTensors&, AttentionOptions& o) {
      Put(*o.page_table, o.page_table->stride(0) + 2 * o.page_table->stride(3), 8);
      o.page_table->Upload();
    };
    Recipe bad_mask = With({1, 2, 1, 4, 90, kNone, 32, 32}, 0, true);
    bad_mask.adjust = [](const AttentionTensors&, AttentionOptions& o) {
      Put(*o.mask_index, 4, o.masks);
      o.mask_index->Upload();
    };
    rejects("bad_page", bad_page, "page_table[1, 2]: must be one of the 8 pages, and is 8");
    rejects("bad_mask", bad_mask, "mask_index[0, 1, 0, 1]: ");
  } else {
    refuses("page_table", kUnsupported, "page_table: ", ask_for_pages);
    refuses("block_masks", kUnsupported, "block_masks: ", [](Forward& a) {
      a.mask_index = {a.q.data, KW_INT32, 0, 0, 0, 0};
      a.block_masks = {a.q.data, KW_BOOL, 0, 0, 0, 0};
    });
  }
  if (!kernel.on_device) return;

  if (!TakesPagesAndMasks(kernel)) {
    refuses("bias", kUnsupported,
            "bias: ", [](Forward& a) { a.bias = {a.q.data, a.dtype, 0, 0, 0, 0}; });
  }
  refuses("fp32", kUnsupported, "not fp32", [](Forward& a) { a.dtype = KW_FP32; });
  refuses("huge_length", kUnsupported, "2^29",
          [](Forward& a) { a.sabi = {}, a.s_kv = int64_t{1} << 31; });
  if (IsTriton(kernel)) return;

  refuses("v_head_size", kUnsupported, "v: ", [](Forward& a) { a.v_head_size = 32; });
  if (kernel.name.rfind("sm90", 0) == 0) {
    refuses("shared_keys", kUnsupported, "TMA", [](Forward& a) { a.k.row_stride = 0; });
  }
  refuses("head_size", kUnsupported, "head size",
          [](Forward& a) { a.head_size = a.v_head_size = 32; });
  refuses("odd_stride", kUnsupported, "alignment", [](Forward& a) { a.k.row_stride += 4; });
  refuses("odd_pointer", kUnsupported, "alignment",
          [](Forward& a) { a.q.data = static_cast<char*>(a.q.data) + 8; });
}

template <kw_operation kOperation>
std::vector<Case> Cases(const Subject& kernel) {
  std::vector<Case> cases;
  for (const auto& [name, recipe] : Recipes(kOperation, kernel)) {
    cases.push_back({name, [kernel, recipe = recipe](const Device& device) {
                       return Make(device, kOperation, kernel, recipe);
                     }});
  }
  if (kOperation == KW_ATTENTION) AddRefusals(kernel, cases);
  if (kOperation == KW_ATTENTION && kernel.on_device) AddUncheckedFaults(kernel, cases);
  return cases;
}

const AddCases kForward(KW_ATTENTION, Cases<KW_ATTENTION>);
const AddCases kBackward(KW_ATTENTION_BACKWARD, Cases<KW_ATTENTION_BACKWARD>);
const AddCases kSelection(KW_SELECT_BLOCKS, Cases<KW_SELECT_BLOCKS>);

}  // namespace
}  // namespace kw::test
