// The state behind the stand-ins for torch_npu's headers: switches that a test sets, and a record
// of what ran. Tensors live on the CPU.
#pragma once

#include <ATen/core/Tensor.h>

#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace test_runtime {

struct State {
  bool jit = false;
  bool aclnn_only = false;
  bool lazy_fusion = false;
  std::set<const void*> private_layouts;
  std::set<std::string> missing_aclnn;
  std::vector<std::string> calls;
  std::vector<std::string> log;
  int size_evaluations = 0;
};

inline State state;

template <typename T>
void Print(std::ostream& out, const T& value) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    out << value.scalar_type() << value.sizes();
  } else if constexpr (std::is_same_v<T, at::TensorList>) {
    out << value.size() << " tensors";
  } else if constexpr (std::is_same_v<T, at::Scalar>) {
    out << "scalar " << value.toDouble();
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, const char*>) {
    out << value;
  } else {
    out << "_";
  }
}

template <typename... Arguments>
void Record(const std::string& name, const Arguments&... arguments) {
  std::ostringstream out;
  [[maybe_unused]] const char* separator = "";
  ((out << separator, Print(out, arguments), separator = ", "), ...);
  state.calls.push_back(name + "(" + out.str() + ")");
}

// Like the real launcher, this takes lvalues only.
template <typename... Arguments>
void Launch(const char* name, Arguments&... arguments) {
  Record(name, arguments...);
}

}  // namespace test_runtime
