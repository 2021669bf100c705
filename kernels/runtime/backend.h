// What a back end's library offers beside the C ABI: its hardware's features, memory and clock.
// The registry, the benchmark driver and the conformance suite know a back end only by this.
#pragma once

#include "kernels/kernelworks.h"

namespace kw {

// Bits whose meaning is each back end's own.
using Features = uint32_t;

// Receives one fact. `text` is null for a number.
struct FactSink {
  void (*add)(void* context, const char* key, const char* text, double number);
  void* context;

  void Text(const char* key, const char* text) const { add(context, key, text, 0); }
  void Number(const char* key, double number) const { add(context, key, nullptr, number); }
};

// Memory and time that are not the host's. Work goes to the stream that `stream` gives.
struct DeviceServices {
  kw_status (*stream)(void** stream);
  kw_status (*cache_bytes)(int64_t* bytes);
  kw_status (*allocate)(size_t bytes, void** memory);
  void (*release)(void* memory);
  // Waits for the copy, and so for all earlier work.
  kw_status (*copy)(void* to, const void* from, size_t bytes);
  kw_status (*start_clock)();
  // Waits for the work that was queued since start_clock.
  kw_status (*stop_clock)(double* microseconds);
  // Records the work that `queue` asks for without running it, and then replays it.
  kw_status (*replay)(kw_status (*queue)(void* context), void* context);
};

// The vendor's own library. `run` gives KW_UNAVAILABLE when that is not installed.
struct Peer {
  kw_operation operation;
  const char *implementation, *kernel;
  kw_status (*run)(const void* args);
  void (*describe)(FactSink sink);
  const Peer* next;
};

// Changes only with KW_ABI_VERSION. Failures are reported as those of the C ABI are.
struct Backend {
  const char* name;
  kw_dtype usual_dtype;
  // Why this machine cannot run a kernel with these needs, or null. Only its own library calls it.
  const char* (*why_missing)(Features needs);
  // Gives KW_UNAVAILABLE when the hardware is absent. Machines with one fact `kind` share their
  // selections.
  kw_status (*describe)(FactSink sink);
  // Null, or measures the peak rates of arithmetic and memory.
  kw_status (*measure_limits)(FactSink sink);
  const DeviceServices* device;             // Null: kernels work on the host's memory.
  const Peer* (*first_peer)();              // Or null.
  int (*threads)(const kw_launch& launch);  // How many of the host's a call may use.
};

}  // namespace kw

// Each back end defines this. It is exported for our own loader, and is not public.
extern "C" KW_API const kw::Backend* kw_backend();
