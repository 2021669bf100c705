#pragma once

#include <new>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "kernels/kernelworks.h"

namespace kw {

// Thrown inside a library, and turned into a status where it meets the C ABI.
class Error : public std::runtime_error {
 public:
  Error(kw_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  kw_status status() const { return status_; }

 private:
  kw_status status_;
};

template <class... Parts>
std::string Join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Out of line, so that a check that passes costs one comparison.
template <class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void Reject(const Parts&... message) {
  throw Error(KW_INVALID_ARGUMENT, Join(message...));
}

template <class... Parts>
inline void Require(bool condition, const Parts&... message) {
  if (!condition) Reject(message...);
}

inline char* LastError(const char* replacement = nullptr) {
  thread_local char text[512];
  if (replacement) text[std::string_view(replacement).copy(text, sizeof text - 1)] = '\0';
  return text;
}

// Runs the body of an exported function.
template <class Body>
kw_status Guarded(const Body& body) noexcept {
  try {
    body();
    return KW_OK;
  } catch (const Error& error) {
    LastError(error.what());
    return error.status();
  } catch (const std::bad_alloc&) {
    LastError("out of memory");
    return KW_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    LastError(error.what());
    return KW_RUNTIME_ERROR;
  }
}

}  // namespace kw
