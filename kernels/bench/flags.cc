#include "kernels/bench/flags.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>

namespace kw::bench {
namespace {

size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (std::tolower(letter) != std::tolower(b[j - 1]));
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

[[noreturn]] void RejectFlag(const std::string& name, const std::vector<Flag>& known) {
  const auto nearest = std::min_element(known.begin(), known.end(), [&](Flag a, Flag b) {
    return EditDistance(name, a.name) < EditDistance(name, b.name);
  });
  const bool close = EditDistance(name, nearest->name) <= (name.size() + 1) / 3;
  throw UsageError("unknown flag --", name,
                   close ? Join("; did you mean --", nearest->name, "?") : "");
}

}  // namespace

Flags::Flags(const std::vector<Flag>& known, const std::vector<std::string>& arguments) {
  for (const Flag& flag : known) fallbacks_[flag.name] = flag.fallback ? flag.fallback : "";
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (word->rfind("--", 0) != 0) throw UsageError("expected --key=value, not '", *word, "'");
    const size_t equals = word->find('=');
    const std::string name = word->substr(2, equals - 2);
    const auto flag =
        std::find_if(known.begin(), known.end(), [&](Flag f) { return name == f.name; });
    if (flag == known.end()) RejectFlag(name, known);
    std::string& value = given_[name] = equals == std::string::npos ? "" : word->substr(equals + 1);
    if (!flag->fallback) {
      if (!value.empty()) throw UsageError("--", name, " takes no value");
      continue;
    }
    const bool value_follows = word + 1 != arguments.end() && word[1].rfind("--", 0) != 0;
    if (equals == std::string::npos && value_follows) value = *++word;
    if (value.empty()) throw UsageError("--", name, " needs a value");
  }
}

std::string Flags::Text(const std::string& name) const {
  return (Given(name) ? given_ : fallbacks_).at(name);
}

std::vector<std::string> Flags::List(const std::string& name) const {
  return Split(Text(name), ',');
}

int Flags::Choice(const std::string& name, const std::vector<std::string>& choices) const {
  return ParseChoice(name, Text(name), choices);
}

int64_t Flags::Integer(const std::string& name, int64_t least, int64_t most) const {
  return ParseInteger(name, Text(name), least, most);
}

double Flags::Real(const std::string& name, double most) const {
  const std::string text = Text(name);
  char* end;
  const double value = std::strtod(text.c_str(), &end);
  if (!*end && value > 0 && value <= most) return value;
  throw UsageError("--", name, ": expected a number above 0 and at most ", most, ", not '", text,
                   "'");
}

std::vector<int64_t> Flags::Integers(const std::string& name, int64_t least, int64_t most) const {
  std::vector<int64_t> values;
  for (const std::string& text : List(name))
    values.push_back(ParseInteger(name, text, least, most));
  return values;
}

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

int64_t ParseInteger(const std::string& flag, const std::string& text, int64_t least,
                     int64_t most) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    throw UsageError("--", flag, ": expected a whole number from ", least, " to ", most, ", not '",
                     text, "'");
  }
  return value;
}

int ParseChoice(const std::string& flag, const std::string& text,
                const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found != choices.end()) return found - choices.begin();
  std::string listed;
  for (const std::string& choice : choices) listed += (listed.empty() ? "" : ", ") + choice;
  throw UsageError("--", flag, ": expected one of ", listed, ", not '", text, "'");
}

void PrintHelp(const std::string& program, const char* summary, const std::vector<Flag>& known) {
  Print(Join("usage: ", program, " [--key=value ...]\n\n", summary, "\n"));
  for (const Flag& flag : known) {
    std::string name = flag.name;
    name.resize(std::max<size_t>(name.size(), 14), ' ');
    const bool has_default = flag.fallback && *flag.fallback;
    Print(Join("  --", name, " ", flag.help,
               has_default ? Join(" (default: ", flag.fallback, ")") : ""));
  }
}

}  // namespace kw::bench
