// usage: gpu_test [--small] [PART_OF_A_NAME]
// Exits 0 if all passed, 1 if any failed, and 3 if there is no GPU to test.
#include "kernels/cuda/tests/harness.h"

#include <algorithm>
#include <cstdio>

namespace kw::cuda::test {

void Expect(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

void ExpectOk(kw_status status) { Expect(status == KW_OK, kw_last_error()); }

void ExpectError(kw_status status, kw_status expected, const std::string& part_of_message) {
  const std::string message = status == KW_OK ? "" : kw_last_error();
  Expect(status == expected && message.find(part_of_message) != std::string::npos,
         Join("expected status ", expected, " with '", part_of_message, "', and got ", status,
              " with '", message, "'"));
}

std::vector<const char*> KernelNames(kw_operation operation) {
  std::vector<const char*> names;
  while (const char* name = kw_kernel_name(operation, names.size())) names.push_back(name);
  return names;
}

cudaStream_t Stream() {
  static const cudaStream_t stream = [] {
    cudaStream_t made;
    Check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "making a stream");
    return made;
  }();
  return stream;
}

void RunAsGraph(const std::function<void()>& queue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  Check(cudaStreamBeginCapture(Stream(), cudaStreamCaptureModeGlobal), "starting a capture");
  try {
    queue();
  } catch (...) {
    cudaStreamEndCapture(Stream(), &graph);
    throw;
  }
  Check(cudaStreamEndCapture(Stream(), &graph), "ending a capture");
  Check(cudaGraphInstantiate(&executable, graph, 0), "instantiating a graph");
  Check(cudaGraphLaunch(executable, Stream()), "launching a graph");
  Check(cudaStreamSynchronize(Stream()), "running a graph");
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

Mirror::Mirror(size_t bytes) : host_(bytes / 2, 0xFFFF) {
  if (bytes) Check(cudaMalloc(&device_, bytes), "allocating");
}

void Mirror::Upload() {
  if (!device_) return;
  Check(cudaMemcpyAsync(device_, host_.data(), 2 * host_.size(), cudaMemcpyDefault, Stream()),
        "uploading");
}

void Mirror::Download() {
  if (!device_) return;
  Check(cudaMemcpyAsync(host_.data(), device_, 2 * host_.size(), cudaMemcpyDefault, Stream()),
        "downloading");
  Check(cudaStreamSynchronize(Stream()), "running the kernel");
}

int64_t Mirror::Written() const {
  return host_.size() - std::count(host_.begin(), host_.end(), 0xFFFF);
}

}  // namespace kw::cuda::test

int main(int argc, char** argv) {
  using namespace kw::cuda::test;
  const bool small = argc > 1 && argv[1] == std::string("--small");
  const std::string part = argc > 1 + small ? argv[1 + small] : "";
  std::vector<Test> tests;
  AddGemmTests(tests, small);
  AddAttentionTests(tests, small);
  const auto unwanted = [&](const Test& test) { return test.name.find(part) == std::string::npos; };
  tests.erase(std::remove_if(tests.begin(), tests.end(), unwanted), tests.end());
  if (tests.empty() || argc > 2 + small) {
    std::fprintf(stderr, "usage: gpu_test [--small] [PART_OF_A_TEST'S_NAME]\n");
    return 2;
  }
  try {
    const int capability = kw::cuda::CurrentDevice().capability;
    if (capability < 80)
      throw kw::Error(KW_UNAVAILABLE, "the GPU is older than compute capability 8.0");
  } catch (const kw::Error& error) {
    std::printf("SKIP all %zu tests: %s\n", tests.size(), error.what());
    return 3;
  }

  int passed = 0, skipped = 0, failed = 0;
  for (const Test& test : tests) {
    try {
      test.body();
      std::printf("PASS %s\n", test.name.c_str());
      ++passed;
    } catch (const Skip& skip) {
      std::printf("SKIP %s: %s\n", test.name.c_str(), skip.reason.c_str());
      ++skipped;
    } catch (const std::exception& error) {
      std::printf("FAIL %s: %s\n", test.name.c_str(), error.what());
      ++failed;
    }
    std::fflush(stdout);
  }
  std::printf("%d passed, %d skipped, %d failed\n", passed, skipped, failed);
  return failed ? 1 : passed ? 0 : 3;
}
