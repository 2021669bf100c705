#include "kernels/runtime/selection.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace kw {
namespace {

class Reader {
 public:
  // `operations` has the fields of each, as tools/common/cases.py describes them.
  Reader(const KernelFinder& find, const Node& operations) : find_(find), operations_(operations) {}

  void Read(const Document& file, const Node& top, bool is_built_in) {
    AllowOnly(file, top, {"format_version", "margin", "machine", "shapes"});
    for (const Node* row : file.Required(top, "shapes", Node::kList).items) {
      AllowOnly(file, *row, {"operation", "case", "kernel", "machine", "duration_us", "best_us"});
      const Node& given = file.Required(*row, "case", Node::kMapping);
      const Node& name = file.Required(*row, "kernel", Node::kText);
      const std::string operation = TextOf(file, *row, "operation", "gemm");
      const std::string machine = TextOf(file, *row, "machine", TextOf(file, top, "machine"));
      if (!machine.empty() && machine_.empty()) machine_ = MachineKind();
      const bool elsewhere = !machine.empty() && machine != machine_;
      const Node* const fields = operations_.Find(operation);
      kw_operation number = 0;
      const AnyKernel* kernel = nullptr;
      try {
        kernel = fields ? find_(operation, name.text, number) : nullptr;
      } catch (const Error& error) {
        file.Fail(name, error.what());
      }
      if (kernel) {
        const Node* const threads = given.Find("threads");
        SelectedRows::Row read = {kernel, threads ? file.Integer(*threads) : 0, is_built_in, {}};
        read.values = ValuesOf(file, given, *fields, fields_[number]);
        if (!elsewhere) rows_[number].push_back(std::move(read));
      }
      // One file serves all the libraries of a process, and each speaks only of its own rows.
      const auto begins = [&](const char* word) { return name.text.rfind(word, 0) == 0; };
      const bool is_ours = begins("cpu_") == !kw_backend()->device &&
                           begins("triton") == !std::strcmp(kw_backend()->name, "triton");
      if ((elsewhere || !kernel) && fields && is_ours && !is_built_in && !passed_over_++) {
        note_ = Join(file.PlaceOf(name), ": ",
                     elsewhere ? Join("it is for '", machine, "', and this is '", machine_, "'")
                               : Join("this library has no ", name.text, " for ", operation));
      }
    }
  }

  Selection Finish() const {
    if (passed_over_) {
      std::fprintf(stderr, "kernelworks: rows passed over: %d. The first is at %s\n", passed_over_,
                   note_.c_str());
    }
    Selection selection;
    for (const auto& [number, rows] : rows_)
      selection.try_emplace(number, fields_.at(number), rows);
    return selection;
  }

 private:
  static void AllowOnly(const Document& file, const Node& node, std::vector<std::string> known) {
    for (const Node* key : file.Expect(node, Node::kMapping).keys) {
      if (std::count(known.begin(), known.end(), key->text)) continue;
      std::string listed;
      for (const std::string& each : known) listed += (listed.empty() ? "" : ", ") + each;
      file.Fail(*key, "unknown key '", key->text, "'; expected one of ", listed);
    }
  }

  static std::string TextOf(const Document& file, const Node& mapping, const char* key,
                            const std::string& otherwise = "") {
    return mapping.Find(key) ? file.Required(mapping, key, Node::kText).text : otherwise;
  }

  static SelectedRows::Value ValueOf(const Document& file, const Node& node, const Node& kind) {
    if (kind.text == "size") {
      if (node.kind != Node::kList) return {node.text, file.Integer(node), file.Integer(node)};
      if (node.items.size() != 2 || file.Integer(*node.items[0]) > file.Integer(*node.items[1])) {
        file.Fail(node, "a range is [first, last], with first <= last");
      }
      return {"", file.Integer(*node.items[0]), file.Integer(*node.items[1])};
    }
    const std::string& text = file.Expect(node, Node::kText).text;
    for (const Node* word : kind.items) {
      if (!strcasecmp(word->text.c_str(), text.c_str())) return {word->text};
    }
    if (kind.items.empty()) return {text};
    file.Fail(node, "expected a value such as ", kind.items[0]->text, ", not '", text, "'");
  }

  static std::vector<SelectedRows::Value> ValuesOf(const Document& file, const Node& given,
                                                   const Node& fields,
                                                   std::vector<std::string>& deciding) {
    std::vector<std::string> known = {"threads"};
    std::vector<SelectedRows::Value> values;
    deciding.clear();
    for (const Node* key : fields.keys) known.push_back(key->text);
    AllowOnly(file, given, known);
    for (const Node* key : fields.keys) {
      const Node &field = *fields.Find(key->text), *const node = given.Find(key->text);
      if (field.Find("recorded")) continue;
      if (!node && field.Find("required")) file.Fail(given, "'", key->text, "' is missing");
      const Node* const absent = field.Find("as_if_absent");
      const bool present = node && !(absent && absent->text == node->text);
      deciding.push_back(key->text);
      values.push_back(present ? ValueOf(file, *node, *field.Find("kind")) : SelectedRows::Value{});
    }
    return values;
  }

  const KernelFinder& find_;
  const Node& operations_;
  std::map<kw_operation, std::vector<SelectedRows::Row>> rows_;
  std::map<kw_operation, std::vector<std::string>> fields_;
  std::string machine_, note_;
  int passed_over_ = 0;
};

}  // namespace

SelectedRows::SelectedRows(const std::vector<std::string>& fields, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    if (pages_.empty() || pages_.back().rows.size() == Bits().size()) pages_.emplace_back();
    pages_.back().rows.push_back(row);
  }
  for (Page& page : pages_) {
    for (size_t field = 0; field < fields.size(); ++field) {
      Column& column = page.columns.emplace_back(Column{fields[field]});
      std::vector<int64_t>& starts = column.starts;
      for (const Row& row : page.rows) {
        starts.insert(starts.end(), {row.values[field].first, row.values[field].last + 1});
      }
      std::sort(starts.begin(), starts.end());
      starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
      column.within.resize(starts.size());
      for (size_t bit = 0; bit < page.rows.size(); ++bit) {
        const auto& [text, first, last] = page.rows[bit].values[field];
        if (last < 0) column.by_text[text].set(bit);
        for (auto at = std::lower_bound(starts.begin(), starts.end(), first); *at <= last; ++at) {
          column.within[at - starts.begin()].set(bit);
        }
      }
    }
  }
}

void SelectedRows::Column::Narrow(std::string_view value, Bits& rows) const {
  const bool is_open = !value.empty() && value.back() == kAnything;
  if (is_open && value.size() == 1) return;
  if (int64_t size = 0; starts.size() > 1 && !value.empty()) {
    std::from_chars(value.data(), value.data() + value.size(), size);
    rows &= within[std::upper_bound(starts.begin() + 1, starts.end(), size) - starts.begin() - 1];
    return;
  }
  for (const auto& [text, with_it] : by_text) {
    const bool fits = is_open ? !text.rfind(value.substr(0, value.size() - 1), 0) : text == value;
    if (!fits) rows &= ~with_it;
  }
  if (starts.size() > 1) rows &= by_text.count("") ? by_text.at("") : Bits();
}

const AnyKernel* SelectedRows::For(const Fields& call, int threads,
                                   const std::function<bool(const AnyKernel&)>& takes) const {
  const auto distance = [&](const Row& row) {
    return std::pair(row.is_built_in, std::abs(row.threads - threads));
  };
  const Row* best = nullptr;
  for (const Page& page : pages_) {
    Bits found = Bits().set();
    for (const Column& column : page.columns) column.Narrow(call.Get(column.field), found);
    for (size_t bit = found._Find_first(); bit < page.rows.size(); bit = found._Find_next(bit)) {
      const Row& row = page.rows[bit];
      if ((!best || distance(row) < distance(*best)) && takes(*row.kernel)) best = &row;
    }
  }
  return best ? best->kernel : nullptr;
}

Selection ReadSelection(const std::vector<const char*>& built_in, const char* path,
                        const KernelFinder& find) {
  std::deque<Document> ours;
  Node operations = {Node::kMapping, 0, 0};
  for (const char* text : built_in) {
    const Node& more = *ours.emplace_back("built in", text).root().Find("operations");
    operations.keys.insert(operations.keys.end(), more.keys.begin(), more.keys.end());
    operations.items.insert(operations.items.end(), more.items.begin(), more.items.end());
  }
  Reader reader(find, operations);
  for (const Document& each : ours) reader.Read(each, *each.root().Find("selection"), true);
  if (path) {
    const Document file(path);
    reader.Read(file, file.root(), false);
  }
  return reader.Finish();
}

std::string MachineKind(const Backend& backend) {
  std::string kind;
  backend.describe({[](void* found, const char* key, const char* text, double) {
                      if (!std::strcmp(key, "kind")) *static_cast<std::string*>(found) = text;
                    },
                    &kind});
  return kind;
}

}  // namespace kw
