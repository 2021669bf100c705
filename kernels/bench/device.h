// A back end's library, with the memory and the clock of the hardware that it runs on.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/bench/results.h"
#include "kernels/runtime/buffer.h"
#include "kernels/runtime/loader.h"

namespace kw::bench {

class Device {
 public:
  // What its memory is for. A test's arrays end at a page that cannot be touched; a benchmark's
  // inputs come in copies that outgrow a device's cache, and when cold the host's too.
  enum class Purpose { kTiming, kTimingCold, kTesting };

  // An empty name is the linked library's. Throws KW_UNAVAILABLE when the library or its hardware
  // is absent.
  Device(const std::string& name, Purpose purpose);

  // With this device's stream.
  kw_launch Launch(const char* kernel = nullptr, int threads = 1) const;
  // The microseconds from the start of `work` until all that it started has ended.
  double Time(const std::function<void()>& work) const;
  Fields Machine(bool with_limits) const;
  std::vector<std::string> Kernels(kw_operation operation) const;
  std::vector<const Peer*> Peers() const;
  // True for KW_OK; otherwise the result gets the matching status and the library's reason.
  bool Accept(kw_status status, Result& result) const;

  const Library& library;
  const Backend& backend;
  const DeviceServices* const services;  // Null when kernels work on the host's memory.
  const Purpose purpose;

 private:
  void* stream_ = nullptr;
};

enum class Side { kHost, kDevice };

// Bytes on the host, where they are filled and checked, and on the device. They start as all ones,
// which is NaN in every floating type.
class Memory {
 public:
  // `bytes_of_all_inputs` is for an array that a timed call only reads, and otherwise 0.
  Memory(const Device& device, int64_t bytes, int64_t bytes_of_all_inputs = 0);
  Memory(const Memory&) = delete;
  ~Memory();

  // On the device, an input may have several copies, which this returns in turn.
  char* At(Side side) const;
  int64_t bytes() const { return bytes_; }
  void Upload() const;
  void Download() const;

 private:
  void Copy(char* to, const char* from, int64_t bytes) const;

  const Device& device_;
  const int64_t bytes_;
  Buffer buffer_, cold_copies_;
  void* mapping_ = nullptr;
  int64_t mapped_bytes_ = 0, stride_ = 0, copies_ = 1;
  char *host_, *placed_ = nullptr;
  mutable int64_t turn_ = 0;
};

Fields HostMachine();

// Where the libraries of other back ends lie: beside this program.
std::string ProgramFolder();

// Indices of the names that hold any of `parts`, of which "all" is in every one. A part that
// matches nothing is an error.
std::vector<size_t> Matching(const std::vector<std::string>& names,
                             const std::vector<std::string>& parts);

}  // namespace kw::bench
