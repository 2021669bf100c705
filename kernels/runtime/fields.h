// Named values in order: the fields of a case, or facts about a machine.
#pragma once

#include <cmath>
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
  Fields& Text(std::string_view key, std::string_view value) { return Set(key, value, true); }
  Fields& Raw(std::string_view key, std::string_view json) { return Set(key, json, false); }
  Fields& Flag(std::string_view key, bool value) { return Raw(key, value ? "true" : "false"); }
  Fields& Any(std::string_view key) { return Text(key, {&kAnything, 1}); }
  Fields& Number(std::string_view key, double value);
  Fields& Set(std::string_view key, std::string_view value, bool is_text);
  Fields& Add(const Fields& more);

  // The value, or an empty string.
  const std::string& Get(std::string_view key) const;
  // Without the fields that may be anything.
  Fields Decided() const;
  // A flat object, with its keys in order.
  std::string Json() const;
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace kw
