// One record for each kernel and case, from which every table and file is made.
#ifndef KERNELS_BENCH_RESULTS_H_
#define KERNELS_BENCH_RESULTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/bench/flags.h"

namespace kw::bench {

// A flat JSON object that keeps its keys in order.
class Fields {
 public:
  Fields& Text(const std::string& key, const std::string& value);
  Fields& Number(const std::string& key, double value);
  Fields& Raw(const std::string& key, const std::string& json);
  // The value without quotes, or an empty string.
  std::string Get(const std::string& key) const;
  std::string Json() const;

 private:
  struct Entry {
    std::string key, value;
    bool quoted;
  };
  std::vector<Entry> entries_;
};

enum class Status { kPassed, kIncorrect, kUnsupported, kFailed };
const char* StatusName(Status status);

struct Result {
  std::string operation, backend, kernel;
  Fields problem;
  double operations = 0;
  std::string implementation = "kernelworks";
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
  // Writes the JSON. Then throws if any result is wrong or failed, or if none passed.
  void Finish(const std::vector<Result>& results, const Fields& machine) const;

 private:
  const std::string json_path_;
  const bool as_json_, interleaved_;
};

void CheckWritable(const std::string& path);
// Atomically, and not through a symbolic link.
void WriteFile(const std::string& path, const std::string& content);

std::string Fixed(double value, int decimals);

}  // namespace kw::bench

#endif  // KERNELS_BENCH_RESULTS_H_
