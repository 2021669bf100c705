#include "kernels/ops/dispatch.h"

#include <algorithm>

namespace kw::ops {
namespace {

void RequireRoom(int rank) {
  Require(rank < kMaxRank, "once broadcast, a tensor has more than the limit of ", kMaxRank,
          " axes");
}

void InsertAxis(Tensor& tensor, int position) {
  RequireRoom(tensor.rank());
  for (int axis = tensor.shape.rank++; axis > position; --axis) {
    tensor.shape.sizes[axis] = tensor.shape.sizes[axis - 1];
    tensor.strides[axis] = tensor.strides[axis - 1];
  }
  tensor.shape.sizes[position] = 1;
  tensor.strides[position] = 0;
}

}  // namespace

Axis FixedAxis(const char* name, int64_t size, const char* set_by) {
  Require(size >= 0, name, ": must not be negative, and is ", size);
  return {name, size, set_by};
}

void CheckDType(const char* name, const Tensor& tensor, std::initializer_list<DType> allowed) {
  if (std::count(allowed.begin(), allowed.end(), tensor.dtype)) return;
  std::string names;
  for (const DType& dtype : allowed) {
    names += Join(names.empty()                 ? ""
                  : &dtype + 1 == allowed.end() ? " or "
                                                : ", ",
                  DTypeName(dtype));
  }
  throw TypeError(Join(name, ": expected dtype ", names, ", not ", DTypeName(tensor.dtype)));
}

void CheckSameDType(const char* name, const Tensor& tensor, const char* other, DType dtype) {
  if (tensor.dtype == dtype) return;
  throw TypeError(Join(name, ": expected dtype ", DTypeName(dtype), " like ", other, ", not ",
                       DTypeName(tensor.dtype)));
}

void CheckSameDevice(const char* name, const Tensor& tensor, const char* other, Device device) {
  Require(tensor.device.type == device.type && tensor.device.index == device.index, name,
          ": it is on ", tensor.device, ", but ", other, " is on ", device);
}

void ThrowNoKernel(const char* name, Device device, const char* devices) {
  throw Error(KW_UNSUPPORTED,
              Join(name, ": it is on ", device, ", and there are kernels only for ", devices));
}

void ShapeMatcher::Match(const char* name, Tensor& tensor, const Layout& layout) {
  const Shape given = tensor.shape;
  const int named = layout.axes.size();
  if (layout.optional >= 0 && tensor.rank() == named - 1) {
    InsertAxis(tensor, layout.optional);
    layout.axes.begin()[layout.optional]->omitted = true;
  }
  int position = tensor.rank() - named;
  Require(layout.stacked ? position >= 0 : position == 0, name, ": expected shape ", layout.text,
          ", not ", given);
  MatchStack(name, {position, tensor.shape.sizes});
  for (Axis* axis : layout.axes) {
    const int64_t size = tensor.size(position++);
    if (!axis->set_by) *axis = {axis->name, size, name, axis->omitted};
    Require(size == axis->size, name, ": expected shape ", layout.text, ", not ", given, ": ",
            axis->name, " is ", axis->size, " in ", axis->set_by);
  }
}

void ShapeMatcher::MatchStack(const char* name, const Shape& stack) {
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

void ShapeMatcher::Broadcast(Tensor& tensor, int named_axes) const {
  while (tensor.rank() < stack_.rank + named_axes) InsertAxis(tensor, 0);
  for (int axis = 0; axis < stack_.rank; ++axis) {
    if (tensor.size(axis) == 1) tensor.strides[axis] = 0;
    tensor.shape.sizes[axis] = stack_.sizes[axis];
  }
}

Tensor ShapeMatcher::NewResult(Caller& caller, DType dtype, const Layout& layout) const {
  Shape shape = layout.stacked ? stack_ : Shape{};
  int position = shape.rank;
  for (const Axis* axis : layout.axes) {
    if (axis->omitted) continue;
    RequireRoom(shape.rank);
    shape.sizes[shape.rank++] = axis->size;
  }
  Tensor result = caller.NewResult(shape, dtype);
  for (const Axis* axis : layout.axes) {
    if (axis->omitted) InsertAxis(result, position);
    ++position;
  }
  return result;
}

}  // namespace kw::ops
