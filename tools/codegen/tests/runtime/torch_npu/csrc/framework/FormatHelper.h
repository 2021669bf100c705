#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/List.h>

#include "test_runtime.h"

namespace at_npu::native {

struct FormatHelper {
  static bool IsOpInputBaseFormat(const at::Tensor& tensor) {
    return !test_runtime::state.private_layouts.count(tensor.unsafeGetTensorImpl());
  }
  template <typename T>
  static bool IsOpInputBaseFormat(const std::optional<T>& value) {
    return !value || IsOpInputBaseFormat(*value);
  }
  static bool IsOpInputBaseFormat(at::TensorList list) { return All<at::Tensor>(list); }
  static bool IsOpInputBaseFormat(const at::ITensorListRef& list) { return All<at::Tensor>(list); }
  static bool IsOpInputBaseFormat(const c10::List<std::optional<at::Tensor>>& list) {
    return All<std::optional<at::Tensor>>(list);
  }

 private:
  template <typename Item, typename List>
  static bool All(const List& list) {
    for (Item item : list) {
      if (!IsOpInputBaseFormat(item)) return false;
    }
    return true;
  }
};

}  // namespace at_npu::native
