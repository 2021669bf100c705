#include "kernels/runtime/fields.h"

#include <charconv>
#include <cstdio>

namespace kw {
namespace {

void AppendQuoted(std::string& json, const std::string& text) {
  json += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') json += '\\';
    json += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  json += '"';
}

// Keys are short, and most differ at once. Under a selection every call compares many.
bool Same(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a[0] == b[0] && (a.size() == 1 || a == b)));
}

}  // namespace

Fields& Fields::Number(std::string_view key, double value) {
  char text[32];
  const bool whole = std::abs(value) < 1e15 && value == int64_t(value);
  const size_t size = whole ? std::to_chars(text, std::end(text), int64_t(value)).ptr - text
                            : std::snprintf(text, sizeof text, "%.15g", value);
  return Raw(key, std::isfinite(value) ? std::string_view(text, size) : "null");
}

Fields& Fields::Set(std::string_view key, std::string_view value, bool is_text) {
  for (Entry& known : entries_) {
    if (Same(known.key, key)) return known.value = value, known.is_text = is_text, *this;
  }
  if (entries_.empty()) entries_.reserve(14);
  return entries_.push_back({std::string(key), std::string(value), is_text}), *this;
}

Fields& Fields::Add(const Fields& more) {
  for (const auto& [key, value, is_text] : more.entries_) Set(key, value, is_text);
  return *this;
}

const std::string& Fields::Get(std::string_view key) const {
  static const std::string none;
  for (const Entry& entry : entries_) {
    if (Same(entry.key, key)) return entry.value;
  }
  return none;
}

Fields Fields::Decided() const {
  Fields fields;
  for (const auto& [key, value, is_text] : entries_) {
    if (value != std::string_view(&kAnything, 1)) fields.Set(key, value, is_text);
  }
  return fields;
}

std::string Fields::Json() const {
  std::string json = "{";
  for (const auto& [key, value, is_text] : entries_) {
    if (json.size() > 1) json += ", ";
    AppendQuoted(json, key);
    json += ": ";
    is_text ? AppendQuoted(json, value) : void(json += value);
  }
  return json += '}';
}

}  // namespace kw
