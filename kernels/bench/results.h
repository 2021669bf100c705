// One record for each kernel and case, from which every table and file is made.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/bench/flags.h"
#include "kernels/runtime/fields.h"

namespace kw::bench {

constexpr char kOurs[] = "kernelworks";

enum class Status { kPassed, kIncorrect, kUnsupported, kFailed };
const char* StatusName(Status status);

struct Result {
  std::string operation, backend, kernel;
  Fields problem;
  double operations = 0;
  std::string implementation = kOurs;
  Status status = Status::kPassed;
  std::string reason = "";
  Fields details = {};
  std::vector<double> samples_us = {};  // Only a kernel that passed, on real hardware, has any.

  void Reject(Status why, const std::string& message) {
    status = why;
    reason = message;
    samples_us.clear();
  }
  double MedianMicroseconds() const;
};

// Where results go. Made before the run, so that a bad path costs no waiting.
class Report {
 public:
  explicit Report(const Flags& flags);

  bool prints_table() const { return !as_json_ && !interleaved_; }
  void Write(const std::vector<Result>& results, const Fields& machine) const;

 private:
  const std::string json_path_;
  const bool as_json_, interleaved_;
  Fields origin_;  // The date and the commit at which the run began.
};

// Throws if any result is wrong or failed, or if none passed.
void RequireSuccess(const std::vector<Result>& results);

void CheckWritable(const std::string& path);
// Atomically, and not through a symbolic link.
void WriteFile(const std::string& path, const std::string& content);

std::string Fixed(double value, int decimals);
std::string RightAligned(const std::string& text, size_t width);
// Rows of a kernel, a count, a status, two figures and a remark.
void PrintKernelRows(const std::vector<std::vector<std::string>>& rows);

}  // namespace kw::bench
