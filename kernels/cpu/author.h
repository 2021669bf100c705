// All that a CPU kernel of an operator list needs. See docs/own-kernels.md.
#pragma once

#include "kernels/cpu/context.h"
#include "kernels/cpu/functions.h"
#include "kernels/runtime/error.h"
#include "kernels/runtime/float8.h"
#include "kernels/runtime/view.h"

namespace kw::cpu::KW_ISA {

template <class Float8, class = std::enable_if_t<sizeof(Float8) == 1 && std::is_class_v<Float8>>>
KW_INLINE Vec Load(const Float8* from) {
  Vec value;
  for (int lane = 0; lane < kLanes; ++lane) value[lane] = ToFloat(from[lane]);
  return value;
}
template <class Float8, class = std::enable_if_t<sizeof(Float8) == 1 && std::is_class_v<Float8>>>
KW_INLINE void Store(Float8* to, Vec value) {
  for (int lane = 0; lane < kLanes; ++lane) Assign(to + lane, value[lane]);
}

// Up to a vector of elements. The lanes past `count` are 0, and their memory is not touched.
template <class Element>
KW_INLINE Vec Load(const Element* from, int64_t count) {
  if (count >= kLanes) return Load(from);
  if constexpr (sizeof(Element) > 1) {
    return LoadPart(from, count);
  } else {
    Element part[kLanes] = {};
    __builtin_memcpy(part, from, count);
    return Load(part);
  }
}
template <class Element>
KW_INLINE void Store(Element* to, int64_t count, Vec value) {
  if (count >= kLanes) return Store(to, value);
  if constexpr (sizeof(Element) > 1) {
    StorePart(to, count, value);
  } else {
    for (int lane = 0; lane < count; ++lane) Assign(to + lane, value[lane]);
  }
}

// Calls body(first, count) for each vector of `size` elements. `count` is kLanes but for the last.
template <class Body>
KW_INLINE void ForVectors(int64_t size, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= size; first += kLanes) body(first, kLanes);
  if (first < size) body(first, size - first);
}

}  // namespace kw::cpu::KW_ISA

using kw::Assign;
using kw::CeilDiv;
using kw::ToFloat;
using kw::cpu::Cpu;
using namespace kw::cpu::KW_ISA;
