// Everything that touches a device is a request to host.py, in this process or in its parent.
#include <sys/socket.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "kernels/runtime/document.h"
#include "kernels/triton/kernel.h"

namespace kw::triton {
namespace {

struct Answer {
  kw_status status;
  char text[1020];
};

// `bytes` go to the host, and come back as it has left them.
using Host = void (*)(const char* request, void* bytes, size_t count, Answer* answer);

void AskParent(const char* request, void* bytes, size_t count, Answer* answer) {
  const char* const given = std::getenv("KERNELWORKS_TRITON_SOCKET");
  if (!given) {
    throw Error(KW_UNAVAILABLE, "Triton is launched from Python; run `kernelworks bench sweep`");
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto whole = [socket = std::atoi(given)](auto move, int flags, auto* data, size_t size) {
    for (size_t done = 0; done < size;) {
      const ssize_t moved = move(socket, (char*)data + done, size - done, flags);
      if (moved <= 0 && (moved == 0 || errno != EINTR)) {
        throw Error(KW_RUNTIME_ERROR, "the Python that launches Triton has ended");
      }
      done += Max(moved, 0);
    }
  };
  const std::string head = Join(count, " ", request, "\n");
  whole(send, MSG_NOSIGNAL, head.data(), head.size());
  whole(send, MSG_NOSIGNAL, bytes, count);
  whole(recv, 0, answer, sizeof *answer);
  whole(recv, 0, bytes, count);
}

std::atomic<Host> host{AskParent};

// Calls a method of the host's, and gives its result in JSON.
std::string Ask(const char* method, Fields arguments = {}, void* bytes = nullptr,
                size_t count = 0) {
  Answer answer = {KW_RUNTIME_ERROR, "the host gave no answer"};
  host.load()(arguments.Text("do", method).Json().c_str(), bytes, count, &answer);
  if (answer.status != KW_OK) throw Error(answer.status, answer.text);
  return answer.text;
}

Fields At(const char* name, const void* address) {
  return Fields().Raw(name, std::to_string(reinterpret_cast<uintptr_t>(address)));
}

void* Allocate(size_t bytes) {
  return reinterpret_cast<void*>(std::stoull(Ask("allocate", Fields().Number("size", bytes))));
}

void Release(void* memory) {
  Guarded([&] { Ask("release", At("address", memory)); });
}

void Copy(void* to, const void* from, size_t bytes) {
  const auto on_device = [](const void* at) { return Ask("owns", At("address", at)) == "true"; };
  if (!on_device(to)) return Read(to, from, bytes);
  std::vector<char> staged(on_device(from) ? bytes : 0);
  if (!staged.empty()) Read(staged.data(), from, bytes), from = staged.data();
  Ask("write", At("address", to), const_cast<void*>(from), bytes);
}

void Describe(FactSink sink) {
  for (const auto& fact : CurrentDevice().facts.entries()) {
    sink.Text(fact.key.c_str(), fact.value.c_str());
  }
}

const char* WhyMissing(Features needs) {
  const std::string& chip = CurrentDevice().chip;
  return needs && !chip.empty() && needs != Features(NumberFor(chip)) ? "it is for another chip"
                                                                      : nullptr;
}

// The host works on PyTorch's current stream, and records no graphs of its own.
constexpr DeviceServices kServices = {
    [](void**) -> kw_status { return KW_OK; },
    [](int64_t* bytes) { return Guarded([&] { *bytes = std::stoll(Ask("cache_bytes")); }); },
    [](size_t bytes, void** memory) { return Guarded([&] { *memory = Allocate(bytes); }); },
    Release,
    [](void* to, const void* from, size_t bytes) {
      return Guarded([&] { Copy(to, from, bytes); });
    },
    [] { return Guarded([] { Ask("start_clock"); }); },
    [](double* time) { return Guarded([&] { *time = std::stod(Ask("stop_clock")); }); },
    [](kw_status (*queue)(void*), void* context) { return queue(context); },
};

constexpr Backend kBackend = {
    "triton",   KW_BF16,
    WhyMissing, [](FactSink sink) { return Guarded([&] { Describe(sink); }); },
    nullptr,    &kServices,
    nullptr,    [](const kw_launch&) { return 1; }};

}  // namespace

const Device& CurrentDevice() {
  static const Device& device = *new Device([] {
    const Document said("the host", Ask("describe"));
    const Node &top = said.root(), &facts = *top.Find("facts");
    Device found = {top.Find("chip")->text, said.Integer(*top.Find("cores")), INT64_MAX, {}};
    if (const Node* most = top.Find("shared_bytes")) found.shared_bytes = said.Integer(*most);
    for (const Node* key : facts.keys) found.facts.Text(key->text, facts.Find(key->text)->text);
    return found;
  }());
  return device;
}

bool IsCapturing() { return Ask("is_capturing") == "true"; }

void Read(void* to, const void* from, size_t bytes) { Ask("read", At("address", from), to, bytes); }

Arguments& Arguments::Pointer(const std::string& name, const void* address, const char* type) {
  if (!type) return None(name);
  Raw(name, "[" + std::to_string(reinterpret_cast<uintptr_t>(address)) + ", \"" + type + "\"]");
  return *this;
}

// Triton would take a whole number for an integer.
Arguments& Arguments::Real(const std::string& name, double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%.17e", value);
  Raw(name, std::isfinite(value) ? text : value > 0 ? "Infinity" : value < 0 ? "-Infinity" : "NaN");
  return *this;
}

void Launch(const Instance& instance, const char* function, int64_t programs,
            const Arguments& arguments) {
  if (programs <= 0) return;
  Fields request;
  request.Text("folder", instance.folder).Text("function", function).Number("programs", programs);
  Ask("launch", request.Raw("settings", instance.settings).Raw("values", arguments.Json()));
}

Workspace::Workspace(size_t bytes, const kw_launch& launch)
    : data_(launch.workspace), owned_(bytes && !data_) {
  if (owned_) data_ = Allocate(bytes);
}

Workspace::~Workspace() {
  if (owned_) Release(data_);
}

extern "C" KW_API void kw_connect_triton(Host given) { host = given; }

}  // namespace kw::triton

const kw::Backend* kw_backend() { return &kw::triton::kBackend; }

void kw::RegisterAllKernels(Registry& registry) {
  if (triton::RegisterTritonKernels) triton::RegisterTritonKernels(registry);
  if (triton::RegisterTriton910bKernels) triton::RegisterTriton910bKernels(registry);
}
