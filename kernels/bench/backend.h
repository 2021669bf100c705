// A library with the C ABI, and the memory and the clock of the hardware that it runs on.
#ifndef KERNELS_BENCH_BACKEND_H_
#define KERNELS_BENCH_BACKEND_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/bench/results.h"
#include "kernels/kernelworks.h"
#include "kernels/runtime/buffer.h"

namespace kw::bench {

struct Api {
  decltype(&kw_last_error) last_error;
  decltype(&kw_kernel_name) kernel_name;
  decltype(&kw_gemm) gemm;
  decltype(&kw_gemm_choose) gemm_choose;
  decltype(&kw_attention) attention;
  decltype(&kw_attention_choose) attention_choose;
};

// An array with a copy on the host, where it is filled and checked.
class Array {
 public:
  explicit Array(int64_t bytes) : host_(buffer_.Reserve<char>(bytes)), bytes_(bytes) {}
  virtual ~Array() = default;

  void* host() const { return host_; }
  int64_t bytes() const { return bytes_; }
  // What the kernels are given. An input may have several copies, which this returns in turn.
  virtual void* placed() const { return host_; }
  virtual void Upload() {}
  virtual void Download() {}

 private:
  Buffer buffer_;
  void* const host_;
  const int64_t bytes_;
};

// The vendor's GEMM.
struct GemmPeer {
  std::string implementation, kernel;
  std::function<void(const kw_gemm_args&)> run;
};

// The CPU. Another back end overrides what differs.
class Backend {
 public:
  Backend(std::string name, Api api) : name(std::move(name)), api(api) {}
  virtual ~Backend() = default;

  virtual std::unique_ptr<Array> Allocate(int64_t bytes) const;
  // One of the arrays that a timed call only reads.
  virtual std::unique_ptr<Array> AllocateInput(int64_t bytes,
                                               int64_t /*bytes_of_all_inputs*/) const {
    return Allocate(bytes);
  }
  virtual std::optional<GemmPeer> PeerFor(const kw_gemm_args&) const { return std::nullopt; }
  // The microseconds from the start of `work` until all that it started has ended.
  virtual double Time(const std::function<void()>& work) const;
  virtual Fields Machine() const;

  // The kernels whose names hold any of `parts`. No match is an error.
  std::vector<std::string> Kernels(kw_operation operation,
                                   const std::vector<std::string>& parts) const;
  // True for KW_OK; otherwise the result gets the matching status and the library's reason.
  bool Accept(kw_status status, Result& result) const;

  const std::string name;
  const Api api;
};

// Throws with KW_UNAVAILABLE when its library or its hardware is absent.
std::unique_ptr<Backend> OpenBackend(const std::string& name);
std::unique_ptr<Backend> OpenCudaBackend();

Fields HostMachine();

// Indices of the names that hold any of `parts`. A part that matches nothing is an error.
std::vector<size_t> Matching(const std::vector<std::string>& names,
                             const std::vector<std::string>& parts);

// A library that lies beside this program, loaded for good.
class SiblingLibrary {
 public:
  explicit SiblingLibrary(const std::string& file);

  template <class Function>
  Function* Get(const char* symbol) const {
    return reinterpret_cast<Function*>(Find(symbol));
  }

 private:
  void* Find(const char* symbol) const;

  void* handle_;
};

}  // namespace kw::bench

#endif  // KERNELS_BENCH_BACKEND_H_
