#include <vector>

#include "kernels/cuda/kernel.h"

namespace kw::cuda {
namespace {

const char* WhyMissing(Features needs) {
  const int capability = CurrentDevice().capability;
  if (needs == Features(Architecture::kSm90) && capability != 90) {
    return "sm90 kernels need a GPU of compute capability 9.0";
  }
  return capability < 80 ? "sm80 kernels need a GPU of compute capability 8.0 or later" : nullptr;
}

cudaDeviceProp Properties() {
  cudaDeviceProp properties;
  Check(cudaGetDeviceProperties(&properties, CurrentDevice().ordinal), "describing the GPU");
  return properties;
}

void Describe(FactSink sink) {
  const Device device = CurrentDevice();
  if (device.capability < 80) {
    throw Error(KW_UNAVAILABLE, "no usable GPU: it is older than compute capability 8.0");
  }
  const cudaDeviceProp properties = Properties();
  int driver;
  Check(cudaDriverGetVersion(&driver), "describing the driver");
  sink.Text("gpu", properties.name);
  sink.Text("kind", properties.name);
  sink.Text("compute_capability",
            Join(device.capability / 10, ".", device.capability % 10).c_str());
  sink.Number("multiprocessors", device.multiprocessors);
  sink.Number("gpu_l2_cache_kib", properties.l2CacheSize >> 10);
  sink.Number("cuda_driver", driver);
}

struct Clock {
  static Clock& Get() {
    static Clock& clock = *new Clock;  // The runtime may be gone by the time statics are destroyed.
    return clock;
  }
  Event start{cudaEventDefault}, stop{cudaEventDefault};
};

void StopClock(double* microseconds) {
  Clock& clock = Clock::Get();
  clock.stop.Record(ServiceStream());
  clock.stop.Wait();
  float milliseconds;
  Check(cudaEventElapsedTime(&milliseconds, clock.start.get(), clock.stop.get()), "timing");
  *microseconds = 1e3 * milliseconds;
}

void Copy(void* to, const void* from, size_t bytes) {
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, ServiceStream()), "copying");
  Check(cudaStreamSynchronize(ServiceStream()), "running the queued work");
}

// A graph with such a node cannot be cloned, nested or instantiated twice.
void RequireNoAllocations(cudaGraph_t graph) {
  size_t count = 0;
  Check(cudaGraphGetNodes(graph, nullptr, &count), "examining a graph");
  std::vector<cudaGraphNode_t> nodes(count);
  if (count) Check(cudaGraphGetNodes(graph, nodes.data(), &count), "examining a graph");
  for (const cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type;
    Check(cudaGraphNodeGetType(node, &type), "examining a graph");
    if (type == cudaGraphNodeTypeMemAlloc) throw Error(KW_RUNTIME_ERROR, "the graph allocates");
  }
}

void Replay(kw_status (*queue)(void*), void* context) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  Check(cudaStreamBeginCapture(ServiceStream(), cudaStreamCaptureModeGlobal), "starting a capture");
  const kw_status status = queue(context);
  const cudaError_t ended = cudaStreamEndCapture(ServiceStream(), &graph);
  if (status != KW_OK) throw Error(status, LastError());
  Check(ended, "ending a capture");
  RequireNoAllocations(graph);
  Check(cudaGraphInstantiate(&executable, graph, 0), "instantiating a graph");
  Check(cudaGraphLaunch(executable, ServiceStream()), "launching a graph");
  Check(cudaStreamSynchronize(ServiceStream()), "running a graph");
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

constexpr DeviceServices kServices = {
    [](void** stream) { return Guarded([&] { *stream = ServiceStream(); }); },
    [](int64_t* bytes) { return Guarded([&] { *bytes = Properties().l2CacheSize; }); },
    [](size_t bytes, void** memory) {
      return Guarded([&] { Check(cudaMalloc(memory, bytes), "allocating"); });
    },
    [](void* memory) { cudaFree(memory); },
    [](void* to, const void* from, size_t bytes) {
      return Guarded([&] { Copy(to, from, bytes); });
    },
    [] { return Guarded([] { Clock::Get().start.Record(ServiceStream()); }); },
    [](double* microseconds) { return Guarded([&] { StopClock(microseconds); }); },
    [](kw_status (*queue)(void*), void* context) {
      return Guarded([&] { Replay(queue, context); });
    },
};

constexpr Backend kBackend = {"cuda",
                              KW_BF16,
                              WhyMissing,
                              [](FactSink sink) { return Guarded([&] { Describe(sink); }); },
                              nullptr,
                              &kServices,
                              [] { return newest_peer; },
                              [](const kw_launch&) { return 1; }};

}  // namespace
}  // namespace kw::cuda

const kw::Backend* kw_backend() { return &kw::cuda::kBackend; }

// Weak, since the emulated library has kernels that are not generated.
__attribute__((weak)) void kw::RegisterAllKernels(Registry& registry) {
  if (cuda::RegisterSm90Kernels) cuda::RegisterSm90Kernels(registry);
  if (cuda::RegisterSm80Kernels) cuda::RegisterSm80Kernels(registry);
}
