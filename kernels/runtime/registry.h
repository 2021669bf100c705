#pragma once

#include <algorithm>
#include <atomic>
#include <initializer_list>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/runtime/error.h"
#include "kernels/runtime/fields.h"
#include "kernels/runtime/kernel.h"

namespace kw {

using OptionNames = std::initializer_list<std::string_view>;

// The kernels of a library, and the choice among them.
class Registry {
 public:
  static const Registry& Get();

  // Takes ownership. The kernel gets no call that uses an option outside `options`.
  template <class Op>
  void Add(Kernel<Op>* kernel, OptionNames options, Retiler retiler = {}) {
    kernel->options = OptionsWhere<Op>([&](const auto& option) {
      return std::find(options.begin(), options.end(), option.name) != options.end();
    });
    Append(Op::kId, Op::kName, kernel, std::move(retiler));
  }
  // For generated code: its operations' fields with its selections' rows, and its spare kernels.
  void BuildIn(const char* json, std::initializer_list<std::string_view> spare);

  // The rows of this file now come before those that are built in. Null: only those.
  void UseSelection(const char* path) const;

  const char* Name(kw_operation operation, size_t index) const;

  // The named kernel, else the selected one, else the fittest. Throws kw::Error if none will do.
  template <class Op>
  const Kernel<Op>& Choose(const typename Op::Args& args, const kw_launch& launch) const {
    const List& list = ListOf(Op::kId);
    const Types types = Op::TypesOf(args);
    const OptionSet used =
        OptionsWhere<Op>([&](const auto& option) { return option.is_used(args); });
    const auto typed = [](const AnyKernel& any) -> const Kernel<Op>& {
      return static_cast<const Kernel<Op>&>(any);
    };
    const auto takes = [&](const AnyKernel& kernel) {
      return Admits(kernel, types) && !(used & ~kernel.options) && !typed(kernel).Refusal(args);
    };
    const auto why_not = [&](const AnyKernel& kernel) -> std::string {
      if (!Admits(kernel, types)) return WhyNotAdmitted(kernel, types);
      if (const OptionSet others = used & ~kernel.options) {
        return Join(Op::kOptions[__builtin_ctz(others)].name, ": it does not take this option");
      }
      return typed(kernel).Refusal(args);
    };

    if (launch.kernel) {
      const AnyKernel* const named = Find(list, launch.kernel);
      Require(named, "kernel: this library has none named '", launch.kernel, "' for ", Op::kName);
      if (!takes(*named)) throw Error(KW_UNSUPPORTED, Join(named->name, ": ", why_not(*named)));
      return typed(*named);
    }
    const auto case_of = [&] { return Op::CaseOf(args); };
    if (const AnyKernel* selected = Selected(Op::kId, case_of, launch, std::cref(takes))) {
      return typed(*selected);
    }
    const AnyKernel* best = nullptr;
    int best_fitness = kOnlyOnRequest;
    for (const auto& kernel : list.kernels) {
      if (!Admits(*kernel, types) || used & ~kernel->options) continue;
      int fitness = typed(*kernel).Fitness(args);
      if (kernel->is_spare && fitness != kOnlyOnRequest) fitness -= kSpareHandicap;
      if (fitness <= best_fitness || typed(*kernel).Refusal(args)) continue;
      best = kernel.get();
      best_fitness = fitness;
    }
    if (best) return typed(*best);

    // The reasons of the kernels that came nearest say most.
    std::string reasons;
    for (const bool admitted : {true, false}) {
      for (const auto& kernel : list.kernels) {
        if (Admits(*kernel, types) != admitted) continue;
        const std::string reason = takes(*kernel)
                                       ? Join(kernel->name, " runs only by name, or by a selection")
                                       : why_not(*kernel);
        if (reasons.find(reason) == std::string::npos) reasons += "; " + reason;
      }
      if (!reasons.empty()) break;
    }
    throw Error(KW_UNSUPPORTED, Join("no ", Op::kName, " kernel of the ", kw_backend()->name,
                                     " library takes these arguments", reasons));
  }

 private:
  static constexpr int kSpareHandicap = 1 << 30;

  // What is made after loading is never freed, and joins its list with no lock for a fork to leave
  // held.
  struct Made {
    const AnyKernel* kernel;
    const Made* earlier;
  };
  struct InUse;
  struct List {
    std::string operation;
    std::vector<std::unique_ptr<AnyKernel>> kernels;
    std::vector<Retiler> retilers;
    mutable std::atomic<const Made*> retiled{nullptr};
  };

  template <class Op, class Holds>
  static OptionSet OptionsWhere(const Holds& holds) {
    static_assert(std::size(Op::kOptions) <= 8 * sizeof(OptionSet));
    OptionSet found = 0, bit = 1;
    for (const auto& option : Op::kOptions) found |= holds(option) ? bit : 0, bit <<= 1;
    return found;
  }
  const List& ListOf(kw_operation operation) const;
  static const AnyKernel* Find(const List& list, std::string_view name);
  void Append(kw_operation operation, const char* name, AnyKernel* kernel, Retiler retiler);
  // Null if no row matches. The first call reads KERNELWORKS_SELECTION.
  const AnyKernel* Selected(kw_operation operation, const std::function<Fields()>& case_of,
                            const kw_launch& launch,
                            const std::function<bool(const AnyKernel&)>& takes) const;
  static bool Admits(const AnyKernel& kernel, const Types& call) {
    return !(call.a & ~kernel.types.a) && !(call.b & ~kernel.types.b) &&
           !(call.results & ~kernel.types.results) &&
           call.accumulator == kernel.types.accumulator && !kw_backend()->why_missing(kernel.needs);
  }
  static std::string WhyNotAdmitted(const AnyKernel& kernel, const Types& call);

  std::map<kw_operation, List> lists_;
  std::vector<const char*> built_in_;
  mutable std::atomic<const InUse*> in_use_{nullptr};
};

// The one entry point of generated code.
void RegisterAllKernels(Registry& registry);

}  // namespace kw
