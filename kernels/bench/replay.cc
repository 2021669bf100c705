// A trace as a benchmark's list of cases.
#include <set>

#include "kernels/bench/workload.h"
#include "kernels/runtime/document.h"

namespace kw::bench {
namespace {

Fields FieldsOf(const Document& trace, const Node& call, const char* key) {
  Fields fields;
  const Node& mapping = trace.Required(call, key, Node::kMapping);
  for (const Node* name : mapping.keys) {
    const std::string& text = trace.Required(mapping, name->text, Node::kText).text;
    // Where the call left a layout open, the usual one serves.
    fields.Text(name->text, text.substr(0, text.find(std::string{':', kAnything})));
  }
  return fields;
}

}  // namespace

std::vector<std::vector<std::string>> FlagsOfCalls(const std::string& path,
                                                   const Workload& workload, const char* backend) {
  const Document trace(path);
  std::set<std::vector<std::string>> seen;
  std::vector<std::vector<std::string>> calls;
  for (const Node* call : trace.Required(trace.root(), "calls", Node::kList).items) {
    const auto is = [&](const char* key, const char* text) {
      return trace.Required(*call, key, Node::kText).text == text;
    };
    if (!is("operation", workload.name) || !is("backend", backend) || !call->Find("case")) continue;
    Fields fields = FieldsOf(trace, *call, "case");
    if (workload.flags_of) fields = workload.flags_of(fields);
    // An option that the benchmark has no flag for costs every kernel the same.
    const Fields form = FieldsOf(trace, *call, "form");
    for (const Flag& flag : workload.flags) {
      const std::string& value = form.Get(flag.name);
      if (!value.empty() && (value == "true") == !flag.fallback) fields.Text(flag.name, value);
    }
    std::vector<std::string> words;
    for (const auto& [key, value, is_text] : fields.entries()) {
      if (value != "false") words.push_back("--" + key + (value == "true" ? "" : "=" + value));
    }
    if (seen.insert(words).second) calls.push_back(words);
  }
  Require(!calls.empty(), path, ": it has no call of ", workload.name, " on ", backend);
  return calls;
}

}  // namespace kw::bench
