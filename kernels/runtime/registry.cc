#include "kernels/runtime/registry.h"

#include <cstdlib>

#include "kernels/runtime/checks.h"
#include "kernels/runtime/selection.h"

namespace kw {

struct Registry::InUse {
  Selection selection;
  const InUse* earlier;  // Another thread may still be reading it.
};

const Registry& Registry::Get() {
  // Never destroyed: other threads may still be calling while the process exits.
  static const Registry* const registry = [] {
    auto filled = std::make_unique<Registry>();
    RegisterAllKernels(*filled);
    return filled.release();
  }();
  return *registry;
}

void Registry::Append(kw_operation operation, const char* name, AnyKernel* kernel,
                      Retiler retiler) {
  List& list = lists_[operation];
  list.operation = name;
  list.kernels.emplace_back(kernel);
  list.retilers.push_back(std::move(retiler));
}

void Registry::BuildIn(const char* json, std::initializer_list<std::string_view> spare) {
  built_in_.push_back(json);
  for (auto& [operation, list] : lists_) {
    for (auto& kernel : list.kernels) {
      kernel->is_spare |= std::count(spare.begin(), spare.end(), kernel->name);
    }
  }
}

void Registry::UseSelection(const char* path) const {
  const auto find = [&](const std::string& name, const std::string& kernel, kw_operation& number) {
    const auto found = std::find_if(lists_.begin(), lists_.end(),
                                    [&](auto& each) { return each.second.operation == name; });
    return found == lists_.end() ? nullptr : (number = found->first, Find(found->second, kernel));
  };
  auto* const fresh = new InUse{ReadSelection(built_in_, path, find), in_use_};
  while (!in_use_.compare_exchange_weak(fresh->earlier, fresh)) continue;
}

const AnyKernel* Registry::Selected(kw_operation operation, const std::function<Fields()>& case_of,
                                    const kw_launch& launch,
                                    const std::function<bool(const AnyKernel&)>& takes) const {
  if (!in_use_) {
    const char* const path = std::getenv("KERNELWORKS_SELECTION");
    try {
      UseSelection(path && *path ? path : nullptr);
    } catch (const Error& error) {
      Reject("KERNELWORKS_SELECTION: ", error.what());
    }
  }
  const Selection& selection = in_use_.load()->selection;
  const auto found = selection.find(operation);
  if (found == selection.end()) return nullptr;
  return found->second.For(case_of(), kw_backend()->threads(launch), takes);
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
  for (const Made* made = list.retiled; made; made = made->earlier) {
    if (name == made->kernel->name) return made->kernel;
  }
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    const Retiler& retiler = list.retilers[index];
    if (AnyKernel* const kernel = retiler ? retiler(std::string(name)) : nullptr) {
      kernel->options = list.kernels[index]->options;
      auto* const made = new Made{kernel, list.retiled};
      while (!list.retiled.compare_exchange_weak(made->earlier, made)) continue;
      return kernel;
    }
  }
  return nullptr;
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
