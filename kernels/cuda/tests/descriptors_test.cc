// Holds the Hopper kernel's descriptors and tensor maps, and the emulator's reading of them, to
// CuTe's. So the kernel and the emulator cannot share a mistake.
#include <cstdio>
#include <vector>

#include "cute/tensor.hpp"

#include "cute/atom/mma_traits_sm90_gmma.hpp"
#include "kernels/cuda/emulator/block.h"
#include "kernels/cuda/tensor_map.h"
#include "kernels/ops/attention/cuda/attention_sm90.h"
#include "kernels/runtime/random.h"

namespace kw::cuda {
namespace {

using namespace cute;

int checked = 0, wrong = 0;

void ExpectEqual(const char* what, int64_t actual, int64_t expected) {
  ++checked;
  if (actual != expected && ++wrong < 20)
    std::fprintf(stderr, "%s: %lx, not %lx\n", what, actual, expected);
}

// CuTe's tiles of Q and K, as (row, column), and of V, as (column, row).
template <int kRows, int kHeadSize>
struct Layouts {
  using ByRows = decltype(tile_to_shape(GMMA::Layout_K_SW128_Atom<bfloat16_t>{},
                                        Shape<Int<kRows>, Int<kHeadSize>>{}));
  using ByColumns = decltype(tile_to_shape(GMMA::Layout_MN_SW128_Atom<bfloat16_t>{},
                                           Shape<Int<kHeadSize>, Int<kRows>>{}, Step<_2, _1>{}));
};

template <class Layout>
auto InSharedMemory(void* tile) {
  return make_tensor(make_smem_ptr(static_cast<bfloat16_t*>(tile)), Layout{});
}

// On the host CuTe gives every tile the address 0, and prints an error. So the start comes from its
// first element's.
template <GMMA::Major kMajor, class Part>
uint64_t CutesDescriptor(const Part& part) {
  const uint64_t start = ptx::SharedAddress(raw_pointer_cast(part.data())) / 16;
  return (GMMA::make_gmma_desc<kMajor>(part).desc_ & ~uint64_t{0x3FFF}) | start;
}

// One warpgroup loads Q and K with TMA, and finds S = Q K^T, and then S K, as the kernel does.
template <int kKeys, int kHeadSize>
void Check() {
  using L = Layouts<kKeys, kHeadSize>;
  using QLayout = typename Layouts<128, kHeadSize>::ByRows;
  struct Shared {
    PanelledTile<128, kHeadSize> q;
    PanelledTile<kKeys, kHeadSize> k;
    ptx::Barrier landed;
  };
  // Whole numbers so small that every sum is exact in bf16.
  std::vector<bfloat16_t> values(2 * 128 * kHeadSize);
  Random random(1);
  for (bfloat16_t& value : values) value = bfloat16_t(float(random.Below(3) - 1));
  const auto q = [&](int row, int column) { return int(values[row * kHeadSize + column]); };
  const auto k = [&](int row, int column) { return q(128 + row, column); };
  std::vector<int> scores_wanted(64 * kKeys);
  for (int i = 0; i < 64 * kKeys * kHeadSize; ++i) {
    const int at = i / kHeadSize;
    scores_wanted[at] += q(64 + at % 64, i % kHeadSize) * k(at / 64, i % kHeadSize);
  }
  const kw_tensor tensor = {values.data(), 0, 128 * kHeadSize, kHeadSize};
  const TensorMap q_map = MapOfPanels(tensor, KW_BF16, {kHeadSize, 128, 2, 1}, 128);
  const TensorMap k_map = MapOfPanels(tensor, KW_BF16, {kHeadSize, 128, 2, 1}, kKeys);

  emulator::RunGrid(1, 128, sizeof(Shared), [&] {
    Shared& s = *reinterpret_cast<Shared*>(ptx::SharedMemory());
    const int thread = ptx::ThreadIndex();
    if (thread == 0) {
      ptx::InitBarrier(s.landed, 2);
      ptx::FenceAsyncProxy();
      s.q.StartLoad(q_map, 0, 0, 0, s.landed);
      s.k.StartLoad(k_map, 0, 1, 0, s.landed);
    }
    ptx::SyncBlock();
    ptx::Wait(s.landed, 0);
    const auto keys = InSharedMemory<typename L::ByRows>(&s.k);
    const auto as_values = InSharedMemory<typename L::ByColumns>(&s.k);
    for (int column = 0; thread < kKeys && column < kHeadSize; ++column) {
      ExpectEqual("K in memory", int(keys(thread, column)), k(thread, column));
      ExpectEqual("V in memory", int(as_values(column, thread)), k(thread, column));
    }
    for (int step = 0; thread == 0 && step < kHeadSize / 16; ++step) {
      const auto rows =
          local_tile(InSharedMemory<QLayout>(&s.q), Shape<_64, _16>{}, make_coord(1, step));
      ExpectEqual("Q's descriptor", s.q.Columns(64, step), CutesDescriptor<GMMA::Major::K>(rows));
      const auto part = local_tile(keys, Shape<Int<kKeys>, _16>{}, make_coord(0, step));
      ExpectEqual("K's descriptor", s.k.Columns(0, step), CutesDescriptor<GMMA::Major::K>(part));
    }
    // With one panel, nothing reads the offset to the next.
    const uint64_t used = kHeadSize == kPanelWidth ? ~uint64_t{0x3FFF0000} : ~uint64_t{0};
    for (int step = 0; thread == 0 && step < kKeys / 16; ++step) {
      const auto part = local_tile(as_values, Shape<Int<kHeadSize>, _16>{}, make_coord(0, step));
      ExpectEqual("V's descriptor", s.k.Rows(step) & used,
                  CutesDescriptor<GMMA::Major::MN>(part) & used);
    }

    float scores[kKeys / 8][4] = {}, output[kHeadSize / 8][4] = {};
    ptx::FenceProducts();
    for (int step = 0; step < kHeadSize / 16; ++step) {
      ptx::MultiplyTiles<KW_BF16, true>(scores, s.q.Columns(64, step), s.k.Columns(0, step));
    }
    ptx::CommitProducts();
    ptx::WaitProducts<0>();
    for (int i = 0; i < kKeys / 2; ++i) {
      ExpectEqual("a score", scores[i / 4][i % 4],
                  scores_wanted[GMMA::CLayout_64xN<kKeys>{}(thread, i)]);
    }

    uint32_t weights[kKeys / 16][4];
    ptx::FenceProducts();
    for (int step = 0; step < kKeys / 16; ++step) {
      QueryBand<KW_BF16, kHeadSize, kKeys>::Round(scores, step, weights[step]);
      for (int i = 0; i < 8; ++i) {
        ExpectEqual("a weight", ptx::Widen<KW_BF16>(weights[step][i / 2] >> i % 2 * 16),
                    scores_wanted[64 * 16 * step + GMMA::ALayout_64x16{}(thread, i)]);
      }
      ptx::MultiplyRegisters<KW_BF16>(output, weights[step], s.k.Rows(step));
    }
    ptx::CommitProducts();
    ptx::WaitProducts<0>();
    for (int i = 0; i < kHeadSize / 2; ++i) {
      const int at = GMMA::CLayout_64xN<kHeadSize>{}(thread, i);
      int sum = 0;
      for (int key = 0; key < kKeys; ++key)
        sum += scores_wanted[64 * key + at % 64] * k(key, at / 64);
      ExpectEqual("an output", output[i / 4][i % 4], sum);
    }
  });
}

}  // namespace
}  // namespace kw::cuda

int main() {
  using namespace kw::cuda;
  Check<128, 128>();
  Check<64, 64>();
  std::printf("%d values checked, %d wrong\n", checked, wrong);
  return wrong || !checked;
}
