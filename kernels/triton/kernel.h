// The registry's side of a kernel that is written in Triton. host.py does the launching.
#pragma once

#include "kernels/runtime/operation.h"
#include "kernels/runtime/registry.h"

namespace kw::triton {

struct Device {
  std::string chip;  // Empty in an interpreter that takes any chip's kernels.
  int64_t cores, shared_bytes;
  Fields facts;
};

// Throws KW_UNAVAILABLE when there is no host, or it has no device.
const Device& CurrentDevice();

bool IsCapturing();

// From the device's memory. It waits for the work that is queued.
void Read(void* to, const void* from, size_t bytes);

// What the generator knows of any kernel.
struct Instance {
  const char* name;
  const char* chip;      // Empty: any.
  const char* folder;    // Of its sources, from the host's.
  const char* settings;  // Triton's own options, in JSON.

  Features needs() const { return *chip ? NumberFor(chip) : 0; }
  bool IsForAscend() const { return std::string_view(chip).rfind("triton9", 0) == 0; }
};

// A function takes those that it names.
struct Arguments : Fields {
  // `type` is a name that Triton knows. Null makes the argument None.
  Arguments& Pointer(const std::string& name, const void* address, const char* type);
  Arguments& Integer(const char* name, int64_t value) { return Raw(name, Join(value)), *this; }
  Arguments& Real(const std::string& name, double value);
  Arguments& None(const std::string& name) { return Raw(name, "null"), *this; }
};

// `function` is as in "file.function".
void Launch(const Instance& instance, const char* function, int64_t programs,
            const Arguments& arguments);

// The caller's workspace if it gave one, or else the host's memory for the work that is queued
// while this object lives.
class Workspace {
 public:
  Workspace(size_t bytes, const kw_launch& launch);
  Workspace(const Workspace&) = delete;
  ~Workspace();

  char* data() const { return static_cast<char*>(data_); }

 private:
  void* data_;
  const bool owned_;
};

// Generated. Each is null unless the library has kernels for that architecture.
__attribute__((weak)) void RegisterTritonKernels(Registry& registry);
__attribute__((weak)) void RegisterTriton910bKernels(Registry& registry);

}  // namespace kw::triton
