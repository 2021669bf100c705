// The tests of the CUDA library's C ABI. They run on a GPU, and on the emulator.
#ifndef KERNELS_CUDA_TESTS_HARNESS_H_
#define KERNELS_CUDA_TESTS_HARNESS_H_

#include <functional>
#include <string>
#include <vector>

#include "kernels/cuda/device.h"
#include "kernels/runtime/error.h"

namespace kw::cuda::test {

struct Test {
  std::string name;
  std::function<void()> body;
};

// `small` leaves out what would take the emulator minutes.
void AddAttentionTests(std::vector<Test>& tests, bool small);
void AddGemmTests(std::vector<Test>& tests, bool small);

struct Skip {
  std::string reason;
};

void Expect(bool condition, const std::string& failure);
void ExpectOk(kw_status status);
void ExpectError(kw_status status, kw_status expected, const std::string& part_of_message);

std::vector<const char*> KernelNames(kw_operation operation);

// It does not synchronise with the default stream, so work that strays there comes out of order.
cudaStream_t Stream();

// Calls `queue` under stream capture, and runs the graph.
void RunAsGraph(const std::function<void()>& queue);

// An array on the host and on the device, with no byte to spare. It starts as all ones: NaN.
class Mirror {
 public:
  explicit Mirror(size_t bytes);
  Mirror(const Mirror&) = delete;
  ~Mirror() { cudaFree(device_); }

  void* At(bool on_device) { return on_device ? device_ : host_.data(); }
  void Upload();
  void Download();
  // How many 16-bit elements are no longer all ones.
  int64_t Written() const;

 private:
  std::vector<uint16_t> host_;
  void* device_ = nullptr;
};

}  // namespace kw::cuda::test

#endif  // KERNELS_CUDA_TESTS_HARNESS_H_
