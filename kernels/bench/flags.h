#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/bench/program.h"

namespace kw::bench {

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
  // Above 0.
  double Real(const std::string& name, double most) const;
  std::vector<int64_t> Integers(const std::string& name, int64_t least, int64_t most) const;

 private:
  std::map<std::string, std::string> given_, fallbacks_;
};

std::vector<std::string> Split(const std::string& text, char separator);
int64_t ParseInteger(const std::string& flag, const std::string& text, int64_t least, int64_t most);
int ParseChoice(const std::string& flag, const std::string& text,
                const std::vector<std::string>& choices);

void PrintHelp(const std::string& program, const char* summary, const std::vector<Flag>& known);

}  // namespace kw::bench
