#include "kernels/ops/attention/pattern.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels/runtime/error.h"
#include "kernels/runtime/numbers.h"

#define EXPECT(condition) \
  if (!(condition)) std::exit((std::printf("line %d: %s\n", __LINE__, #condition), 1))

namespace kw {
namespace {

void Check(int64_t sequence, int64_t block_kv, Frame frame, const char* sparsity, int64_t framed,
           int64_t extra, int64_t kept) {
  const int64_t rows = CeilDiv(sequence, 128), columns = CeilDiv(sequence, block_kv);
  const Pattern pattern(rows, columns, Sparsity::Parse(sparsity), frame);
  EXPECT(pattern.framed_blocks() == framed);
  EXPECT(pattern.extra_per_row() == extra);
  EXPECT(pattern.kept_blocks() == kept);

  std::vector<uint16_t> sabi(2 * rows * columns);
  pattern.Fill(sabi.data(), 2, 1234);
  EXPECT(2 * (rows * columns - kept) == std::count(sabi.begin(), sabi.end(), KW_SABI_PADDING));
  const auto second_head = sabi.begin() + rows * columns;
  EXPECT(std::equal(sabi.begin(), second_head, second_head) == (!extra || kept == rows * columns));
  for (int64_t row = 0; row < rows; ++row) {
    const auto first = sabi.begin() + row * columns;
    const auto last = std::find(first, first + columns, KW_SABI_PADDING);
    EXPECT(std::adjacent_find(first, last, std::greater_equal()) == last);
    EXPECT(!frame.left || first[frame.left - 1] == frame.left - 1);
    EXPECT(!frame.right || last[-1] == columns - 1);
    EXPECT((row >= frame.top && row < rows - frame.bottom) || last - first == columns);
  }
}

bool Refuses(int64_t side, const char* sparsity, Frame frame) {
  return Guarded([&] { Pattern(side, side, Sparsity::Parse(sparsity), frame); }) != KW_OK;
}

}  // namespace
}  // namespace kw

int main() {
  using namespace kw;
  Check(118806, 128, Frame::Default(128, 128), "0.9", 54840, 35, 86305);
  Check(118806, 512, Frame::Default(128, 512), "0.5", 15081, 104, 108577);
  Check(4096, 512, {}, "0.1", 0, 8, 256);
  Check(4096, 512, {}, "0.6", 0, 4, 128);
  EXPECT(Refuses(64, "0.5", Frame::Default(128, 128)));

  // The frame takes exactly the budget of 10 blocks, which doubles would make 9.
  Check(1280, 128, {1, 0, 0, 0}, "0.9", 10, 0, 10);
  EXPECT(Refuses(10, "0.01", {11, 0, 0, 0}));
  EXPECT(!Refuses(10, "0", {11, 0, 0, 0}));
  for (const char* text : {"", ".", "1.5", "-0.5", "0.5.1", "nan"}) EXPECT(Refuses(10, text, {}));
}
