// TMA, the mbarriers that it reports to, and the fence between it and the threads.
#include <map>
#include <vector>

#include "kernels/cuda/emulator/driver.h"
#include "kernels/cuda/ptx_sm90.h"

namespace kw::cuda::ptx {
namespace {

struct BarrierState {
  void EndPhaseIfDone() {
    if (pending == 0 && bytes == 0) parity ^= 1, pending = arrivals;
  }

  int arrivals, pending;
  int bytes = 0, parity = 0;
  bool fenced = false;
};

struct AsyncProxy {
  ~AsyncProxy() {
    for (const auto& [address, barrier] : barriers) {
      if (barrier.bytes) Fault("the bytes that an mbarrier expected are not those that landed");
    }
  }

  std::map<const Barrier*, BarrierState> barriers;
  std::vector<char> memory = std::vector<char>(Here().shared_bytes, char(0xFF));
};

BarrierState& StateOf(const Barrier& barrier) {
  auto& barriers = The<AsyncProxy>().barriers;
  const auto found = barriers.find(&barrier);
  if (found == barriers.end()) Fault("an mbarrier was never initialised");
  return found->second;
}

// `image` is the box, row after row.
void WriteBox(uint32_t offset, const std::vector<char>& image) {
  for (char* memory : {SharedMemory(), The<AsyncProxy>().memory.data()}) {
    for (uint32_t at = 0; at < image.size(); at += 16) {
      std::memcpy(memory + Swizzle128(offset + at), &image[at], 16);
    }
  }
}

// Only what our kernels ask for: rows of one panel, with zeros outside the tensor.
std::vector<char> ReadBox(const Boxes& map, Coordinates at) {
  if (map.rank != 4 || map.box[0] != kPanelWidth || map.box[2] * map.box[3] != 1 ||
      map.swizzle != CU_TENSOR_MAP_SWIZZLE_128B) {
    Fault("a tensor map is not one of swizzled panels");
  }
  std::vector<char> image(2 * kPanelWidth * map.box[1]);
  for (uint32_t row = 0; row < map.box[1]; ++row, ++at.of[1]) {
    bool inside = true;
    int64_t offset = 0;
    for (int axis = 0; axis < 4; ++axis) {
      inside &= uint32_t(at.of[axis]) < map.sizes[axis];
      offset += at.of[axis] * map.strides[axis];
    }
    if (!inside) continue;
    const uint32_t columns = std::min(map.box[0], map.sizes[0] - at.of[0]);
    std::memcpy(&image[2 * kPanelWidth * row], map.data + offset, 2 * columns);
  }
  return image;
}

}  // namespace

const char* FencedSharedMemory() { return The<AsyncProxy>().memory.data(); }

// More lenient than a GPU: it publishes every thread's writes so far.
void FenceAsyncProxy() {
  AsyncProxy& proxy = The<AsyncProxy>();
  std::memcpy(proxy.memory.data(), SharedMemory(), proxy.memory.size());
  for (auto& [address, barrier] : proxy.barriers) barrier.fenced = true;
}

void InitBarrier(Barrier& barrier, int arrivals) {
  RequireShared(&barrier, sizeof barrier, sizeof barrier);
  The<AsyncProxy>().barriers[&barrier] = {arrivals, arrivals};
}

void ArriveExpecting(Barrier& barrier, int bytes) {
  BarrierState& state = StateOf(barrier);
  if (state.pending == 0) Fault("an mbarrier has more arrivals in a phase than it counts");
  state.bytes += bytes;
  --state.pending;
  state.EndPhaseIfDone();
  WaitUntil([] { return true; });  // Whoever waited for this may run first.
}

void Wait(Barrier& barrier, int parity) {
  const BarrierState& state = StateOf(barrier);
  WaitUntil([&state, parity] { return state.parity != parity; });
}

void LoadTensor(void* shared, const TensorMap& map, Coordinates at, Barrier& landed) {
  Boxes boxes;
  std::memcpy(&boxes, &map, sizeof boxes);
  const std::vector<char> image = ReadBox(boxes, at);
  RequireShared(shared, image.size(), 1024);
  BarrierState& state = StateOf(landed);
  if (!state.fenced)
    Fault("TMA reports to an mbarrier with no proxy fence since its initialisation");
  const uint32_t offset = static_cast<char*>(shared) - SharedMemory();
  WriteBox(offset, std::vector<char>(image.size(), char(0xFF)));
  StartTransfer([&state, offset, image] {
    WriteBox(offset, image);
    state.bytes -= image.size();
    state.EndPhaseIfDone();
  });
}

}  // namespace kw::cuda::ptx
