// The functions of an operator list's expressions, with the meaning that they have in Python.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/runtime/error.h"

namespace kw::formula {

inline double Ratio(double value, double divisor) {
  Require(divisor != 0, "an expression of the operator list divides by zero on this call");
  return value / divisor;
}

template <class Value, class Divisor>
auto Floor(Value value, Divisor divisor) {
  const double ratio = Ratio(value, divisor);
  if constexpr (std::is_integral_v<decltype(value / divisor)>) {
    return value / divisor - (ratio < 0 && value % divisor != 0);
  } else {
    return std::floor(ratio);
  }
}

template <class Value, class Divisor>
auto Remainder(Value value, Divisor divisor) {
  return value - Floor(value, divisor) * divisor;
}

template <class Value, class Divisor>
auto Ceiling(Value value, Divisor divisor) {
  return -Floor(-value, divisor);
}

template <class Value, class Multiple>
auto RoundedUp(Value value, Multiple multiple) {
  return Ceiling(value, multiple) * multiple;
}

template <class... Values>
auto Least(Values... values) {
  return std::min({std::common_type_t<Values...>(values)...});
}

template <class... Values>
auto Most(Values... values) {
  return std::max({std::common_type_t<Values...>(values)...});
}

}  // namespace kw::formula
