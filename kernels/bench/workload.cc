#include "kernels/bench/workload.h"

#include <utility>

namespace kw::bench {
namespace {

std::string Heading(const Result& result) {
  std::string text;
  for (const auto& [key, value, is_text] : result.problem.entries()) {
    if (key != "threads") text += Join(text.empty() ? "" : " ", key, "=", value);
  }
  return text;
}

}  // namespace

void Presenter::Show(const std::vector<Result>& round) {
  std::vector<std::string> headings;
  std::map<std::string, std::vector<std::vector<std::string>>> tables;
  for (const Result& result : round) {
    auto& rows = tables[Heading(result)];
    if (rows.empty()) {
      headings.push_back(Heading(result));
      rows.push_back({"kernel", "threads", "status", "median_us", "GFLOP/s", ""});
    }
    const bool timed = !result.samples_us.empty();
    rows.push_back(
        {result.kernel, result.problem.Get("threads"), StatusName(result.status),
         timed ? Fixed(result.MedianMicroseconds(), 3) : "-",
         timed ? Fixed(result.operations / result.MedianMicroseconds() / 1e3, 1) : "-",
         result.implementation == kOurs || !timed ? result.reason : result.implementation});
  }
  for (const std::string& heading : headings) {
    Print((std::exchange(first_, false) ? "" : "\n") + heading);
    PrintKernelRows(tables[heading]);
  }
}

kw_dtype ParseDtype(const std::string& flag, const std::string& text, DtypeSet allowed) {
  std::vector<kw_dtype> dtypes;
  std::vector<std::string> names;
  for (; allowed; allowed &= allowed - 1) {
    dtypes.push_back(__builtin_ctz(allowed));
    names.push_back(NameOf(dtypes.back()));
  }
  return dtypes[ParseChoice(flag, text, names)];
}

std::vector<kw_dtype> DtypesOf(const Flags& flags, const Device& device, DtypeSet allowed) {
  if (!flags.Given("dtype")) return {device.backend.usual_dtype};
  std::vector<kw_dtype> dtypes;
  for (const std::string& text : flags.List("dtype")) {
    dtypes.push_back(ParseDtype("dtype", text, allowed));
  }
  return dtypes;
}

std::vector<std::vector<int64_t>> Shapes(const Flags& flags, const std::vector<std::string>& names,
                                         int64_t least) {
  std::vector<std::vector<int64_t>> shapes(1);
  for (const std::string& name : names) {
    std::vector<std::vector<int64_t>> longer;
    for (const std::vector<int64_t>& shape : shapes) {
      for (const int64_t size : flags.Integers(name, least, 1 << 30)) {
        longer.emplace_back(shape).push_back(size);
      }
    }
    shapes = std::move(longer);
  }
  return shapes;
}

}  // namespace kw::bench
