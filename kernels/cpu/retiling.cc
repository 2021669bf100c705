#include <cstring>

#include "kernels/cpu/kernel.h"

namespace kw::cpu {
namespace {

// No rule's arithmetic can then overflow.
constexpr int64_t kLongestSide = 1 << 20;

std::string Spelt(const Instance& instance) {
  std::string text;
  for (const int64_t side : instance.cache) {
    if (side) text += (text.empty() ? "_" : "x") + std::to_string(side);
  }
  return text;
}

}  // namespace

Retiler RetilerOf(const Instance& built, AnyKernel* (*make)(const Instance&),
                  const char* (*broken_rule)(const int64_t* cache)) {
  return [=](const std::string& name) -> AnyKernel* {
    std::string expected = built.name;
    const size_t start = expected.find(Spelt(built));
    if (start >= name.size()) return nullptr;
    Instance other = built;
    char* next = const_cast<char*>(name.c_str()) + start;
    for (int64_t& side : other.cache) {
      if (side && (!*next || (side = std::strtol(next + 1, &next, 10)) < 1)) return nullptr;
    }
    if (expected.replace(start, Spelt(built).size(), Spelt(other)) != name) return nullptr;
    const bool fits = *std::max_element(other.cache, std::end(other.cache)) <= kLongestSide;
    if (const char* rule = fits ? broken_rule(other.cache) : "no side is above 1048576") {
      throw Error(KW_UNSUPPORTED, Join(name, ": it breaks the rule that ", rule));
    }
    other.name = strdup(name.c_str());  // Like the kernel, it lasts as long as the process.
    return make(other);
  };
}

}  // namespace kw::cpu
