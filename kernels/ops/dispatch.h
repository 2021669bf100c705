// What generated dispatchers are made of.
#ifndef KERNELS_OPS_DISPATCH_H_
#define KERNELS_OPS_DISPATCH_H_

#include <functional>
#include <initializer_list>

#include "kernels/ops/tensor.h"

namespace kw::ops {

// The caller of a dispatcher: it owns the results, and may hold a lock that kernels must not.
class Caller {
 public:
  // A new contiguous tensor on the arguments' device. It is the call's next result.
  virtual Tensor NewResult(const Shape& shape, DType dtype) = 0;
  virtual void WarnDeprecated(const char* message) = 0;
  virtual void RunKernel(const std::function<void()>& kernel) = 0;
  virtual void* stream() const = 0;

 protected:
  ~Caller() = default;
};

// A size that tensors share. The first argument that has the axis sets it.
struct Axis {
  const char* name;
  int64_t size = 0;
  const char* set_by = nullptr;
  bool omitted = false;
};

// An axis whose size is a literal or an `int` argument, as `set_by` says.
Axis FixedAxis(const char* name, int64_t size, const char* set_by);

// A `shape` of the operator list.
struct Layout {
  const char* text;
  bool stacked;  // It begins with "...".
  std::initializer_list<Axis*> axes;
  int optional = -1;  // The position in `axes` of the one that ends in "?".
};

void CheckDType(const char* name, const Tensor& tensor, std::initializer_list<DType> allowed);
void CheckSameDType(const char* name, const Tensor& tensor, const char* other, DType dtype);
void CheckSameDevice(const char* name, const Tensor& tensor, const char* other, Device device);
[[noreturn]] void ThrowNoKernel(const char* name, Device device, const char* devices);

// Matches one call's arguments with their layouts, and shapes its results. Kernels see every axis
// of a layout: an omitted one has size 1, and "..." is the same for all tensors.
class ShapeMatcher {
 public:
  void Match(const char* name, Tensor& tensor, const Layout& layout);
  // Once every argument is matched, gives a stacked one all the leading axes.
  void Broadcast(Tensor& tensor, int named_axes) const;
  Tensor NewResult(Caller& caller, DType dtype, const Layout& layout) const;

 private:
  void MatchStack(const char* name, const Shape& stack);

  Shape stack_;
};

}  // namespace kw::ops

#endif  // KERNELS_OPS_DISPATCH_H_
