#include "kernels/runtime/registry.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/runtime/checks.h"

namespace kw {
namespace {

bool Matches(const Fields& call, const Fields& row) {
  for (const auto& [key, value, is_text] : call.entries()) {
    const size_t decided = value.find(kAnything);
    if (row.Get(key).compare(0, decided, value, 0, decided) != 0) return false;
  }
  return std::all_of(row.entries().begin(), row.entries().end(),
                     [&](const Fields::Entry& entry) { return !call.Get(entry.key).empty(); });
}

}  // namespace

const Registry& Registry::Get() {
  // Never destroyed: other threads may still be calling while the process exits.
  static const Registry* const registry = [] {
    auto filled = std::make_unique<Registry>();
    RegisterAllKernels(*filled);
    return filled.release();
  }();
  return *registry;
}

void Registry::Prefer(const char* kernel, int threads,
                      std::initializer_list<std::pair<const char*, const char*>> fields) {
  for (auto& [operation, list] : lists_) {
    // A selection may name kernels of another architecture, which this build lacks.
    if (const AnyKernel* found = Find(list, kernel)) {
      Selected& row = list.selected.emplace_back(Selected{found, threads, {}});
      for (const auto& [key, value] : fields) row.fields.Text(key, value);
    }
  }
}

const char* Registry::Name(kw_operation operation, size_t index) const {
  const List& list = ListOf(operation);
  return index < list.kernels.size() ? list.kernels[index]->name : nullptr;
}

const Registry::List& Registry::ListOf(kw_operation operation) const {
  static const List& none = *new List;
  const auto found = lists_.find(operation);
  return found == lists_.end() ? none : found->second;
}

const AnyKernel* Registry::Find(const List& list, std::string_view name) {
  for (const auto& kernel : list.kernels) {
    if (name == kernel->name) return kernel.get();
  }
  return nullptr;
}

std::vector<const AnyKernel*> Registry::SelectedFor(const List& list, const Fields& call,
                                                    int threads) {
  std::multimap<int, const AnyKernel*> by_distance;
  for (const Selected& row : list.selected) {
    if (!Matches(call, row.fields)) continue;
    // Unless a count is asked for, every core is used: prefer the row with the most threads.
    by_distance.emplace(threads ? std::abs(row.threads - threads) : -row.threads, row.kernel);
  }
  std::vector<const AnyKernel*> kernels;
  for (const auto& [distance, kernel] : by_distance) kernels.push_back(kernel);
  return kernels;
}

std::string Registry::WhyNotAdmitted(const AnyKernel& kernel, const Types& call) {
  if (const char* reason = kw_backend()->why_missing(kernel.needs)) return reason;
  for (const auto& [words, part] : {std::pair{"it takes a first operand in ", &Types::a},
                                    {"it takes a second operand in ", &Types::b},
                                    {"it gives results in ", &Types::results}}) {
    if (const DtypeSet others = call.*part & ~(kernel.types.*part)) {
      return Join(words, Spelled(kernel.types.*part), ", not ", Spelled(others));
    }
  }
  return Join("it sums in ", NameOf(kernel.types.accumulator));
}

}  // namespace kw
