#ifndef KERNELS_BENCH_FLAGS_H_
#define KERNELS_BENCH_FLAGS_H_

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/runtime/error.h"

namespace kw::bench {

// Exit status 2.
struct UsageError : std::runtime_error {
  template <class... Parts>
  explicit UsageError(const Parts&... parts) : std::runtime_error(Join(parts...)) {}
};

struct Flag {
  const char* name;
  const char* fallback;  // Null for a switch.
  const char* help;
};

class Flags {
 public:
  // Takes `--key=value` and `--key value`.
  Flags(const std::vector<Flag>& known, const std::vector<std::string>& arguments);

  bool Given(const std::string& name) const { return given_.count(name); }
  std::string Text(const std::string& name) const;
  std::vector<std::string> List(const std::string& name) const;
  // The index of the value among `choices`.
  int Choice(const std::string& name, const std::vector<std::string>& choices) const;
  int64_t Integer(const std::string& name, int64_t least, int64_t most) const;
  std::vector<int64_t> Integers(const std::string& name, int64_t least, int64_t most) const;

 private:
  std::map<std::string, std::string> given_, fallbacks_;
};

std::vector<std::string> Split(const std::string& text, char separator);
int64_t ParseInteger(const std::string& flag, const std::string& text, int64_t least, int64_t most);
int ParseChoice(const std::string& flag, const std::string& text,
                const std::vector<std::string>& choices);

// The whole of a benchmark's main: --help, the working folder, and errors as exit statuses.
int Main(int argc, char** argv, const char* summary, std::vector<Flag> known,
         const std::function<int(const Flags&)>& body);

}  // namespace kw::bench

#endif  // KERNELS_BENCH_FLAGS_H_
