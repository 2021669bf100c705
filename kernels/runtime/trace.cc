// The file is whole after every call, since servers and workers end by a signal or by _exit. A
// process appends a line for each new case, under a lock, and counts in that line, in shared
// memory.
#include "kernels/runtime/trace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "kernels/runtime/per_process.h"
#include "kernels/runtime/selection.h"

namespace kw {
namespace {

// Further cases share a line for their operation.
constexpr size_t kMostCases = 100'000;
constexpr std::string_view kHead = "{\"format_version\": 1, \"calls\": [", kTail = "\n]}\n";

constexpr std::string_view kCounters =
    "{\"count\": 1               , \"ns\": 0                  , ";
constexpr size_t kCountAt = kCounters.find('1'), kTimeAt = kCounters.find('0');
constexpr int64_t kWindowBytes = 4 << 20;

// Settled as the library loads, since a program may change its folder later.
const std::string& Path() {
  static const std::string& path = *[] {
    const char* const given = std::getenv("KERNELWORKS_TRACE");
    std::error_code ignored;
    return new std::string(given && *given ? std::filesystem::absolute(given, ignored) : "");
  }();
  return path;
}
[[maybe_unused]] const bool kSettled = IsTracing();

void Check(bool went_well) {
  if (went_well) return;
  throw Error(KW_RUNTIME_ERROR, Join("KERNELWORKS_TRACE: ", Path(), ": ", std::strerror(errno)));
}

class Trace {
 public:
  Trace() : file_(Path()), machine_(MachineKind()) { Append(""); }

  void Count(const TracedCall& call, int64_t nanoseconds) {
    const std::lock_guard lock(mutex_);
    key_.assign(call.operation).append(call.kernel);
    for (const Fields* part : {&call.fields, &call.form}) {
      for (const auto& entry : part->entries()) key_.append(entry.key).append(entry.value) += ' ';
    }
    auto found = lines_.find(key_);
    if (found == lines_.end()) {
      const bool is_full = lines_.size() >= kMostCases;
      found = lines_.try_emplace(is_full ? call.operation : key_).first;
      if (!found->second.text) found->second.text = Mapped(Append(LineOf(call, is_full)));
    }
    Line& line = found->second;
    // A device works on after the call has returned, so the host's clock says nothing of it.
    line.nanoseconds += kw_backend()->device ? 0 : nanoseconds;
    std::to_chars(line.text + kCountAt, line.text + kTimeAt, ++line.count);
    std::to_chars(line.text + kTimeAt, line.text + kCounters.size(), line.nanoseconds);
  }

 private:
  struct Line {
    char* text = nullptr;
    int64_t count = 0, nanoseconds = 0;
  };
  struct File {
    explicit File(const std::string& path)
        : number(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) {
      Check(number >= 0);
    }
    ~File() { close(number); }
    const int number;
  };
  struct Turn {
    explicit Turn(int file) : file(file) {
      while (flock(file, LOCK_EX) != 0) Check(errno == EINTR);
    }
    ~Turn() { flock(file, LOCK_UN); }
    const int file;
  };

  std::string LineOf(const TracedCall& call, bool without_case) const {
    Fields line;
    line.Text("operation", call.operation);
    if (!without_case) {
      std::string open;
      for (const auto& [key, value, is_text] : call.fields.entries()) {
        if (value == std::string{kAnything}) open += (open.empty() ? "" : " ") + key;
      }
      line.Raw("case", call.fields.Decided().Json()).Text("open", open);
      line.Raw("form", call.form.Json()).Text("kernel", call.kernel);
    }
    line.Text("backend", kw_backend()->name).Text("machine", machine_);
    return std::string(kCounters) + line.Json().substr(1);
  }

  // Lines come in the order of the file, so only the latest window can hold a new one.
  char* Mapped(int64_t offset) {
    if (!window_ || offset >= window_start_ + kWindowBytes) {
      const int64_t start = offset / kWindowBytes * kWindowBytes;
      void* const window = mmap(nullptr, kWindowBytes + kCounters.size(), PROT_READ | PROT_WRITE,
                                MAP_SHARED, file_.number, start);
      Check(window != MAP_FAILED);
      window_ = static_cast<char*>(window), window_start_ = start;
    }
    return window_ + offset - window_start_;
  }

  void Write(std::string_view text, int64_t offset) const {
    errno = ENOSPC;  // The cause of a short write, which sets none.
    Check(pwrite(file_.number, text.data(), text.size(), offset) == ssize_t(text.size()));
  }

  bool Holds(std::string_view text, int64_t offset) const {
    std::string found(text.size(), '\0');
    return pread(file_.number, found.data(), found.size(), offset) > 0 && found == text;
  }

  // Returns where the line starts. An empty one only makes sure that the file is a trace.
  int64_t Append(const std::string& line) const {
    const Turn turn(file_.number);
    if (lseek(file_.number, 0, SEEK_END) == 0) Write(Join(kHead, kTail), 0);
    const int64_t end = lseek(file_.number, 0, SEEK_END) - kTail.size();
    Require(Holds(kHead, 0) && Holds(kTail, end), "KERNELWORKS_TRACE: ", Path(),
            " is no trace, or was edited; name another file");
    const std::string gap = end == kHead.size() ? "\n" : ",\n";
    try {
      if (!line.empty()) Write(gap + line + std::string(kTail), end);
    } catch (const Error&) {
      if (ftruncate(file_.number, end + kTail.size()) == 0) Write(kTail, end);
      throw;
    }
    return end + gap.size();
  }

  const File file_;
  const std::string machine_;
  std::mutex mutex_;
  std::unordered_map<std::string, Line> lines_;
  std::string key_;
  char* window_ = nullptr;
  int64_t window_start_ = 0;
};

}  // namespace

bool IsTracing() { return !Path().empty(); }

void RunTraced(const TracedCall& call, const std::function<void()>& run) {
  Trace& trace = PerProcess<Trace>::Get();
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  trace.Count(call, time.count());
}

}  // namespace kw
