// Named values in order: the fields of a case, or facts about a machine.
#ifndef KERNELS_RUNTIME_FIELDS_H_
#define KERNELS_RUNTIME_FIELDS_H_

#include <cmath>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace kw {

// In a case, stands for any text from here on: the arguments do not decide this field.
constexpr char kAnything = '*';

class Fields {
 public:
  struct Entry {
    std::string key, value;
    bool is_text;
  };

  // Each of these replaces an earlier value of its key.
  Fields& Text(const std::string& key, const std::string& value) { return Set({key, value, true}); }
  Fields& Raw(const std::string& key, const std::string& json) { return Set({key, json, false}); }
  Fields& Flag(const std::string& key, bool value) { return Raw(key, value ? "true" : "false"); }
  Fields& Any(const std::string& key) { return Text(key, {kAnything}); }
  Fields& Number(const std::string& key, double value) {
    if (std::abs(value) < 1e15 && value == int64_t(value)) {
      return Raw(key, std::to_string(int64_t(value)));
    }
    char text[32];
    std::snprintf(text, sizeof text, "%.15g", value);
    return Raw(key, std::isfinite(value) ? text : "null");
  }
  Fields& Set(Entry entry) {
    for (Entry& known : entries_) {
      if (known.key == entry.key) return known = std::move(entry), *this;
    }
    return entries_.push_back(std::move(entry)), *this;
  }

  // The value, or an empty string.
  const std::string& Get(std::string_view key) const {
    static const std::string none;
    for (const Entry& entry : entries_) {
      if (entry.key == key) return entry.value;
    }
    return none;
  }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace kw

#endif  // KERNELS_RUNTIME_FIELDS_H_
