// The file is whole after every call, since servers and workers end by a signal or by _exit. A
// process appends a line for each new case, under a lock, and then rewrites that line's counters.
#include "kernels/runtime/trace.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "kernels/runtime/selection.h"

namespace kw {
namespace {

// Further cases share a line for their operation.
constexpr size_t kMostCases = 100'000;
constexpr std::string_view kHead = "{\"format_version\": 1, \"calls\": [", kTail = "\n]}\n";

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

  void Count(const char* operation, std::string call, int64_t nanoseconds) {
    const std::lock_guard lock(mutex_);
    auto found = lines_.find(call);
    if (found == lines_.end()) {
      if (lines_.size() >= kMostCases) call = Fields().Text("operation", operation).Json();
      found = lines_.try_emplace(call).first;
    }
    Line& line = found->second;
    // A device works on after the call has returned, so the host's clock says nothing of it.
    line.nanoseconds += kw_backend()->device ? 0 : nanoseconds;
    char counters[] = "{\"count\":                 , \"ns\":                   ,";
    std::to_chars(counters + 10, counters + 26, ++line.count);
    std::to_chars(counters + 34, counters + 52, line.nanoseconds);
    if (line.offset) return Write(counters, line.offset);
    const Fields where = Fields().Text("backend", kw_backend()->name).Text("machine", machine_);
    const std::string place = where.Json();
    line.offset =
        Append(Join(counters, " ", call.substr(1, call.size() - 2), ", ", place.substr(1)));
  }

 private:
  struct Line {
    int64_t offset = 0, count = 0, nanoseconds = 0;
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
};

// A forked child counts on lines of its own, and the mutex may be held: it starts afresh.
std::atomic<Trace*> current_trace{nullptr};
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { current_trace = nullptr; });

Trace& CurrentTrace() {
  if (!current_trace) {
    Trace *fresh = new Trace, *none = nullptr;
    if (!current_trace.compare_exchange_strong(none, fresh)) delete fresh;
  }
  return *current_trace;
}

}  // namespace

bool IsTracing() { return !Path().empty(); }

void RunTraced(const char* operation, const Fields& fields, const Fields& form, const char* kernel,
               const std::function<void()>& run) {
  Trace& trace = CurrentTrace();
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  std::string open;
  for (const auto& [key, value, is_text] : fields.entries()) {
    if (value == std::string{kAnything}) open += (open.empty() ? "" : " ") + key;
  }
  Fields call;
  call.Text("operation", operation).Raw("case", fields.Decided().Json()).Text("open", open);
  trace.Count(operation, call.Raw("form", form.Json()).Text("kernel", kernel).Json(), time.count());
}

}  // namespace kw
