#include "kernels/bench/results.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace kw::bench {
namespace {

constexpr int kFormatVersion = 1;

std::string Json(const Result& result) {
  std::string samples;
  for (const double sample : result.samples_us) {
    samples += (samples.empty() ? "" : ", ") + Fixed(sample, 4);
  }
  return Fields()
      .Text("operation", result.operation)
      .Text("backend", result.backend)
      .Text("implementation", result.implementation)
      .Flag("peer", result.implementation != kOurs)
      .Text("kernel", result.kernel)
      .Raw("case", result.problem.Json())
      .Text("status", StatusName(result.status))
      .Text("reason", result.reason)
      .Number("operations", result.operations)
      .Raw("details", result.details.Json())
      .Raw("samples_us", "[" + samples + "]")
      .Json();
}

std::string Json(const std::vector<Result>& results) {
  std::string text;
  for (const Result& result : results) text += (text.empty() ? "\n" : ",\n") + Json(result);
  return "[" + text + "\n]";
}

std::string Now() {
  const std::time_t now = std::time(nullptr);
  char text[32];
  std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S+00:00", std::gmtime(&now));
  return text;
}

// That of the checkout in which the user stands, or an empty string.
std::string Commit() {
  const char* const given = std::getenv("KERNELWORKS_COMMIT");
  if (given && *given) return given;
  // With no tag to choose from, this prints the whole hash.
  std::FILE* const git =
      popen("git describe --always --dirty --abbrev=40 --exclude='*' 2>/dev/null", "r");
  if (!git) return "";
  char text[80];
  const bool answered = std::fscanf(git, "%79s", text) == 1;
  return pclose(git) == 0 && answered ? text : "";
}

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

[[noreturn]] void FailToWrite(const std::string& path, const std::string& cause) {
  throw std::runtime_error(Join("cannot write ", path, ": ", cause));
}

}  // namespace

std::string Fixed(double value, int decimals) {
  char text[400];
  std::snprintf(text, sizeof text, "%.*f", decimals, value);
  return text;
}

std::string RightAligned(const std::string& text, size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

void PrintKernelRows(const std::vector<std::vector<std::string>>& rows) {
  size_t width = 0;
  for (const auto& cells : rows) width = std::max(width, cells[0].size());
  for (std::vector<std::string> cells : rows) {
    cells[0].resize(width, ' ');
    cells[2].resize(11, ' ');
    Print(Join(cells[0], RightAligned(cells[1], 8), "  ", cells[2], RightAligned(cells[3], 15),
               RightAligned(cells[4], 15), cells[5].empty() ? "" : "  ", cells[5]));
  }
}

const char* StatusName(Status status) {
  constexpr const char* kNames[] = {"passed", "incorrect", "unsupported", "failed"};
  return kNames[static_cast<int>(status)];
}

double Result::MedianMicroseconds() const {
  std::vector<double> sorted = samples_us;
  std::sort(sorted.begin(), sorted.end());
  return (sorted.at((sorted.size() - 1) / 2) + sorted.at(sorted.size() / 2)) / 2;
}

Report::Report(const Flags& flags)
    : json_path_(flags.Text("json")),
      as_json_(flags.Choice("format", {"table", "json"})),
      interleaved_(flags.Given("interleave")) {
  if (json_path_.empty()) return;
  CheckWritable(json_path_);
  origin_.Text("date", Now());
  if (const std::string commit = Commit(); !commit.empty()) origin_.Text("commit", commit);
}

void Report::Write(const std::vector<Result>& results, const Fields& machine) const {
  if (as_json_) Print(Json(results));
  if (!json_path_.empty()) {
    const std::string facts = Fields(origin_).Add(machine).Json();
    Fields document;
    document.Number("format_version", kFormatVersion).Raw("machine", facts);
    WriteFile(json_path_, document.Raw("results", Json(results)).Json() + "\n");
  }
}

void RequireSuccess(const std::vector<Result>& results) {
  const auto count = [&](Status status) {
    return std::count_if(results.begin(), results.end(),
                         [&](const Result& result) { return result.status == status; });
  };
  if (const auto bad = count(Status::kIncorrect) + count(Status::kFailed)) {
    throw std::runtime_error(Join(bad, " of ", results.size(), " results are wrong or failed"));
  }
  if (count(Status::kPassed) == 0) {
    throw std::runtime_error("nothing could be run: " + results.at(0).reason);
  }
}

void CheckWritable(const std::string& path) {
  struct stat entry;
  if (lstat(path.c_str(), &entry) == 0 && !S_ISREG(entry.st_mode)) {
    FailToWrite(path,
                S_ISLNK(entry.st_mode) ? "it is a symbolic link" : "it is not a regular file");
  }
  if (access(FolderOf(path).c_str(), W_OK) != 0) FailToWrite(path, std::strerror(errno));
}

void WriteFile(const std::string& path, const std::string& content) {
  CheckWritable(path);
  const std::string temporary = Join(FolderOf(path), ".kernelworks-", getpid(), ".tmp");
  std::FILE* const file = std::fopen(temporary.c_str(), "wx");
  if (!file) FailToWrite(path, std::strerror(errno));
  const bool whole = std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (std::fclose(file) != 0 || !whole || std::rename(temporary.c_str(), path.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    std::remove(temporary.c_str());
    FailToWrite(path, cause);
  }
}

}  // namespace kw::bench
