// What a program of ours does about its output, its signals and its exit status.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "kernels/runtime/error.h"

namespace kw::bench {

// Exit status 2.
struct UsageError : std::runtime_error {
  template <class... Parts>
  explicit UsageError(const Parts&... parts) : std::runtime_error(Join(parts...)) {}
};

// A line of standard output. A failure to write it is reported when the program ends.
void Print(const std::string& line);

// The signal that asked the program to stop, or 0. A second one ends it at once.
int Interruption();

// Runs `body` in the user's folder, and turns what it throws into a message and an exit status.
int RunProgram(const std::string& name, const std::function<int()>& body);

}  // namespace kw::bench
