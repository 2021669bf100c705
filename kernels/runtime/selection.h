// The rows of selections, indexed so that a call finds its own without passing over the others.
#pragma once

#include <bitset>
#include <functional>

#include "kernels/runtime/document.h"
#include "kernels/runtime/fields.h"
#include "kernels/runtime/kernel.h"

namespace kw {

// The rows of one operation.
class SelectedRows {
 public:
  // A size is a range, and any other field a text. An absent field is an empty text.
  struct Value {
    std::string text = "";
    int64_t first = 0, last = -1;
  };
  struct Row {
    const AnyKernel* kernel;
    int64_t threads;  // 0: unknown.
    bool is_built_in;
    std::vector<Value> values;  // One for each field.
  };

  SelectedRows(const std::vector<std::string>& fields, const std::vector<Row>& rows);

  // Of the rows that match and whose kernel takes the call: one that is not built in, then the
  // nearest thread count, then the first. Null if there is none.
  const AnyKernel* For(const Fields& call, int threads,
                       const std::function<bool(const AnyKernel&)>& takes) const;

 private:
  using Bits = std::bitset<1024>;
  // Which rows allow each value of a field. `within[i]` is for sizes from `starts[i]` on.
  struct Column {
    void Narrow(std::string_view value, Bits& rows) const;

    std::string field;
    std::vector<int64_t> starts = {0};
    std::vector<Bits> within = {};
    std::map<std::string, Bits> by_text = {};
  };
  // A column's size grows with the square of its rows, so each has only so many.
  struct Page {
    std::vector<Row> rows;
    std::vector<Column> columns;
  };

  std::vector<Page> pages_;
};

using Selection = std::map<kw_operation, SelectedRows>;

// Finds a kernel, and its operation's number. Null: the library has no such kernel.
using KernelFinder = std::function<const AnyKernel*(
    const std::string& operation, const std::string& kernel, kw_operation& number)>;

// `built_in` are the generator's texts, which also give each operation's fields. `path` may be
// null. Rows for other libraries and other kinds of machine are passed over.
Selection ReadSelection(const std::vector<const char*>& built_in, const char* path,
                        const KernelFinder& find);

// Empty if the back end's hardware is absent.
std::string MachineKind(const Backend& backend = *kw_backend());

}  // namespace kw
