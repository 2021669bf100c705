// What generated dispatchers are made of.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>

#include "kernels/python/tensor.h"
#include "kernels/runtime/formula.h"
#include "kernels/runtime/view.h"

namespace kw::ops {

// What a kernel needs of a tensor, beyond aligned elements. One that falls short is copied.
enum class Contiguous { kNothing, kRows, kAll };

// The caller of a dispatcher: it owns the results, and may hold a lock that kernels must not.
class Caller {
 public:
  // A new contiguous tensor on the arguments' device. It is the call's next result. An `aligned`
  // one starts on a cache line.
  virtual Tensor NewResult(const Shape& shape, DType dtype, bool aligned) = 0;
  // Points the view of an argument at a copy, if broadcasting has left it short of what it needs.
  virtual void Gather(const char* name, Tensor& view, Contiguous needs) = 0;
  virtual void WarnDeprecated(const char* message) = 0;
  virtual void RunKernel(const std::function<void()>& kernel) = 0;
  virtual Launch LaunchOn(Device device) = 0;

 protected:
  ~Caller() = default;
};

// "a, b or c"
template <class Item, class Spell>
std::string Alternatives(std::initializer_list<Item> items, Spell spell) {
  std::string text;
  for (const Item& item : items) {
    text += Join(text.empty() ? "" : &item + 1 == items.end() ? " or " : ", ", spell(item));
  }
  return text;
}

template <class Value>
struct Choice {
  const char* word;
  Value value;
};

// The value that a string argument stands for.
template <class Value>
Value Choose(const char* name, const std::string& word,
             std::initializer_list<Choice<Value>> choices) {
  for (const Choice<Value>& choice : choices) {
    if (word == choice.word) return choice.value;
  }
  const auto quoted = [](const Choice<Value>& choice) { return Join("'", choice.word, "'"); };
  throw Error(KW_INVALID_ARGUMENT,
              Join(name, ": expected ", Alternatives(choices, quoted), ", not '", word, "'"));
}

inline void CheckDType(const char* name, const Tensor& tensor,
                       std::initializer_list<DType> allowed) {
  if (std::count(allowed.begin(), allowed.end(), tensor.dtype)) return;
  throw TypeError(Join(name, ": expected dtype ", Alternatives(allowed, DTypeName), ", not ",
                       DTypeName(tensor.dtype)));
}

// `others` are allowed whatever the dtype of the tensor `like`.
inline void CheckSameDType(const char* name, const Tensor& tensor, const char* like, DType dtype,
                           std::initializer_list<DType> others) {
  if (tensor.dtype == dtype || std::count(others.begin(), others.end(), tensor.dtype)) return;
  const bool more = std::count(others.begin(), others.end(), dtype) < ptrdiff_t(others.size());
  throw TypeError(Join(name, ": expected dtype ", DTypeName(dtype), " like ", like,
                       more ? ", or " + Alternatives(others, DTypeName) : "", ", not ",
                       DTypeName(tensor.dtype)));
}

inline void CheckSameDevice(const char* name, const Tensor& tensor, const char* other,
                            Device device) {
  Require(tensor.device.type == device.type && tensor.device.index == device.index, name,
          ": it is on ", tensor.device, ", but ", other, " is on ", device);
}

// For a tensor that is written.
inline void RequireOwnElements(const char* name, const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank() && !tensor.empty(); ++axis) {
    Require(tensor.size(axis) == 1 || tensor.stride(axis) != 0, name,
            ": it is written in place, so it cannot be broadcast or expanded");
  }
}

// Strided tensors may interleave, as the halves of one projection do, so only their starts count.
inline void RequireApart(const char* name, const std::optional<Tensor>& written, const char* other,
                         const std::optional<Tensor>& read) {
  if (!written || !read || written->empty() || read->empty()) return;
  const auto starts_in = [](const Tensor& one, const Tensor& whole) {
    uintptr_t bytes = ElementBytes(whole.dtype);
    for (int axis = 0; axis < whole.rank() && whole.contiguous(); ++axis) bytes *= whole.size(axis);
    return uintptr_t(one.data) - uintptr_t(whole.data) < bytes;
  };
  Require(!starts_in(*written, *read) && !starts_in(*read, *written), name,
          ": it is written in place, so it cannot share memory with ", other);
}

// Leaves the axes before the last `named` evenly spaced, so that they can count as one.
inline void EvenOutStack(Caller& caller, const char* name, Tensor& tensor, int named) {
  std::optional<int64_t> next;
  for (int axis = tensor.rank() - named; axis-- > 0;) {
    if (tensor.size(axis) == 1) continue;
    if (next.value_or(tensor.stride(axis)) != tensor.stride(axis)) {
      return caller.Gather(name, tensor, Contiguous::kAll);
    }
    next = tensor.stride(axis) * tensor.size(axis);
  }
}

// The view's first axis stands for all that the tensor has beyond the view's others.
template <class Element, int kRank>
void SetView(View<Element, kRank>& view, const Tensor& tensor) {
  // A null pointer means absent, which an empty tensor is not.
  alignas(64) static char nothing[1];
  view.data = static_cast<Element*>(tensor.empty() ? nothing : tensor.data);
  int axis = tensor.rank();
  for (int place = kRank; place-- > 0 && axis-- > 0;) {
    while (place == 0 && axis > 0 && tensor.size(axis) == 1) --axis;
    view.strides[place] = tensor.stride(axis);
  }
}

inline int IndexOf(DType dtype, std::initializer_list<DType> dtypes) {
  return std::find(dtypes.begin(), dtypes.end(), dtype) - dtypes.begin();
}

[[noreturn]] inline void ThrowNoKernel(const char* name, Device device, const char* devices) {
  throw Error(KW_UNSUPPORTED,
              Join(name, ": it is on ", device, ", and there are kernels only for ", devices));
}

// A size that tensors share. The first argument that has the axis sets it.
struct Axis {
  const char* name;
  int64_t size = 0;
  const char* set_by = nullptr;
  bool omitted = false;
};

// An axis whose size is a literal or an `int` argument, as `set_by` says.
inline Axis FixedAxis(const char* name, int64_t size, const char* set_by) {
  Require(size >= 0, name, ": must not be negative, and is ", size);
  return {name, size, set_by};
}

// One word of a shape: `n`, `n?`, `n|1`, `n+16`, `n/block` or `n*2`.
struct Extent {
  enum Kind { kExact, kOptional, kOrOne, kPlus, kPer, kTimes };
  Axis* axis;
  Kind kind = kExact;
  int64_t number = 0;
  const char* number_name = nullptr;
  const Axis* factor = nullptr;  // In place of `number`, for kTimes.

  int64_t times() const { return factor ? factor->size : number; }
  // The size of the axis, in a tensor that has `size` here.
  int64_t Solved(int64_t size) const {
    return kind != kTimes ? size - number : times() ? size / times() : 0;
  }

  int64_t size() const {
    if (int64_t product; kind == kTimes) {
      Require(!__builtin_mul_overflow(axis->size, times(), &product), axis->name,
              ": it is too large");
      return product;
    }
    if (kind != kPer) return axis->size + number;
    Require(number > 0, number_name, ": must be above 0, and is ", number);
    return axis->size / number + (axis->size % number != 0);
  }
};

// A `shape` of the operator list.
struct Layout {
  const char* text;
  bool stacked;  // It begins with "...".
  std::initializer_list<Extent> extents;
};

// Matches one call's arguments with their layouts, and shapes its results. Kernels see every axis
// of a layout: an omitted one has size 1, a shared one stride 0, and "..." is the same for all.
class ShapeMatcher {
 public:
  void Match(const char* name, Tensor& tensor, const Layout& layout) {
    const Shape given = tensor.shape;
    RestoreAxes(tensor, layout);
    int position = tensor.rank() - layout.extents.size();
    Require(layout.stacked ? position >= 0 : position == 0, name, ": expected shape ", layout.text,
            ", not ", given);
    MatchStack(name, {position, tensor.shape.sizes});
    for (const Extent& extent : layout.extents) {
      Axis& axis = *extent.axis;
      int64_t& size = tensor.shape.sizes[position];
      if (!axis.set_by) axis = {axis.name, extent.Solved(size), name, axis.omitted};
      if (extent.kind == Extent::kOrOne && size == 1)
        size = axis.size, tensor.strides[position] = 0;
      Require(axis.size >= 0, name, ": expected shape ", layout.text, ", not ", given);
      Require(size == extent.size(), name, ": expected shape ", layout.text, ", not ", given, ": ",
              axis.name, " is ", axis.size, " in ", axis.set_by);
      ++position;
    }
  }

  // An argument that may also be packed, which its rank tells.
  void Match(const char* name, Tensor& tensor, const Layout& plain, const Layout& packed) {
    Match(name, tensor, size_t(tensor.rank()) == packed.extents.size() ? packed : plain);
  }

  int64_t StackSize() const {
    int64_t count = 1;
    for (int axis = 0; axis < stack_.rank; ++axis) count *= stack_.sizes[axis];
    return count;
  }

  // Once every argument is matched, gives a stacked one all the leading axes.
  void Broadcast(Tensor& tensor, int named_axes) const {
    while (tensor.rank() < stack_.rank + named_axes) InsertAxis(tensor, 0);
    for (int axis = 0; axis < stack_.rank; ++axis) {
      if (tensor.size(axis) == 1) tensor.strides[axis] = 0;
      tensor.shape.sizes[axis] = stack_.sizes[axis];
    }
  }

  Tensor NewResult(Caller& caller, DType dtype, const Layout& layout, bool aligned) const {
    Shape shape = layout.stacked ? stack_ : Shape{};
    int position = shape.rank;
    for (const Extent& extent : layout.extents) {
      if (extent.axis->omitted) continue;
      RequireRoom(shape.rank);
      shape.sizes[shape.rank++] = extent.size();
    }
    Tensor result = caller.NewResult(shape, dtype, aligned);
    for (const Extent& extent : layout.extents) {
      if (extent.axis->omitted) InsertAxis(result, position);
      ++position;
    }
    return result;
  }

 private:
  static void RequireRoom(int rank) {
    Require(rank < kMaxRank, "once broadcast, a tensor has more than the limit of ", kMaxRank,
            " axes");
  }

  static void InsertAxis(Tensor& tensor, int position) {
    RequireRoom(tensor.rank());
    for (int axis = tensor.shape.rank++; axis > position; --axis) {
      tensor.shape.sizes[axis] = tensor.shape.sizes[axis - 1];
      tensor.strides[axis] = tensor.strides[axis - 1];
    }
    tensor.shape.sizes[position] = 1;
    tensor.strides[position] = 0;
  }

  // Puts back the axes that the caller may leave out.
  static void RestoreAxes(Tensor& tensor, const Layout& layout) {
    const int named = layout.extents.size();
    int shared = 0;
    for (const Extent& extent : layout.extents) {
      shared += extent.kind == Extent::kOrOne;
      if (extent.kind == Extent::kOptional && tensor.rank() == named - 1) {
        InsertAxis(tensor, &extent - layout.extents.begin());
        extent.axis->omitted = true;
      }
    }
    while (shared == named && tensor.rank() < named) InsertAxis(tensor, 0);
  }

  void MatchStack(const char* name, const Shape& stack) {
    Shape merged{std::max(stack.rank, stack_.rank)};
    for (int back = 1; back <= merged.rank; ++back) {
      const int64_t before = back <= stack_.rank ? stack_.sizes[stack_.rank - back] : 1;
      const int64_t size = back <= stack.rank ? stack.sizes[stack.rank - back] : 1;
      Require(size == before || size == 1 || before == 1, name, ": its leading axes ", stack,
              " do not broadcast with ", stack_);
      merged.sizes[merged.rank - back] = size == 1 ? before : size;
    }
    stack_ = merged;
  }

  Shape stack_;
};

}  // namespace kw::ops
