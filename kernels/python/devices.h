// The table of devices, for the binding, the PyTorch bridge, kernelworks.nn and the sweep.
#pragma once

#include <cstdint>
#include <ostream>

// Enumerator, DLPack's number, name, PyTorch's dispatch key, usual dtype, and how its kernels are
// reached. The name is also that of its back end, and of its module in PyTorch. The host is first.
#define KW_DEVICES(ROW)                           \
  ROW(kCpu, 1, "cpu", "CPU", "fp32", kHost)       \
  ROW(kCuda, 2, "cuda", "CUDA", "bf16", kLibrary) \
  ROW(kNpu, 0, "npu", "PrivateUse1", "bf16", kPython)

namespace kw::ops {

enum class Reach {
  kHost,     // Linked in, on the host's memory.
  kLibrary,  // libkernelworks_NAME.so, with a stream and memory of its own.
  kPython,   // Launched from Python. No tensor of it comes here.
};

struct Device {
  enum Type : int32_t {
#define KW_ROW(enumerator, number, ...) enumerator = number,
    KW_DEVICES(KW_ROW)
#undef KW_ROW
  };
  Type type = kCpu;
  int32_t index = 0;
};

// The name of the back end whose library serves a device, or null.
inline const char* BackendOf(Device device) {
#define KW_ROW(enumerator, number, name, key, dtype, reach) \
  if (device.type == number && Reach::reach != Reach::kPython) return name;
  KW_DEVICES(KW_ROW)
#undef KW_ROW
  return nullptr;
}

inline bool IsHost(Device device) { return device.type == Device{}.type; }

inline std::ostream& operator<<(std::ostream& text, const Device& device) {
  if (!BackendOf(device)) return text << "DLPack device type " << static_cast<int>(device.type);
  text << BackendOf(device);
  return IsHost(device) ? text : text << ':' << device.index;
}

}  // namespace kw::ops
