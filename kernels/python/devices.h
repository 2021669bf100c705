// The table of devices, for the binding, the PyTorch bridge, kernelworks.nn and the sweep.
#pragma once

#include <cstdint>
#include <ostream>

// Enumerator, DLPack's number, name, PyTorch's dispatch key and its module there, usual dtype, and
// how its kernels are reached. The host is first.
#define KW_DEVICES(ROW)                                   \
  ROW(kCpu, 1, "cpu", "CPU", "cpu", "fp32", kHost)        \
  ROW(kCuda, 2, "cuda", "CUDA", "cuda", "bf16", kLibrary) \
  ROW(kRocm, 10, "rocm", "CUDA", "cuda", "bf16", kTriton) \
  ROW(kNpu, 12, "npu", "PrivateUse1", "npu", "bf16", kTriton)

namespace kw::ops {

enum class Reach {
  kHost,     // Linked in, on the host's memory.
  kLibrary,  // libkernelworks_NAME.so, and for what that lacks the next.
  kTriton,   // libkernelworks_triton.so, whose kernels Python launches.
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

struct DeviceRow {
  const char* name;  // Null for a device that is not in the table.
  Reach reach;
};

inline DeviceRow RowOf(Device device) {
#define KW_ROW(enumerator, number, name, key, module, dtype, reach) \
  if (device.type == number) return {name, Reach::reach};
  KW_DEVICES(KW_ROW)
#undef KW_ROW
  return {};
}

inline bool IsHost(Device device) { return device.type == Device{}.type; }

inline std::ostream& operator<<(std::ostream& text, const Device& device) {
  if (!RowOf(device).name) return text << "DLPack device type " << static_cast<int>(device.type);
  text << RowOf(device).name;
  return IsHost(device) ? text : text << ':' << device.index;
}

}  // namespace kw::ops
