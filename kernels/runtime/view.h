// What a kernel of an operator list's families sees of a tensor. See docs/own-kernels.md.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define KW_ANYWHERE __host__ __device__ __forceinline__
#else
#define KW_ANYWHERE inline __attribute__((always_inline))
#endif

namespace kw {

// The sizes are fields of the call. Strides count elements, and may be zero or negative.
template <class T, int kRank>
struct View {
  using Element = T;

  // False for an optional tensor that is absent.
  KW_ANYWHERE explicit operator bool() const { return data != nullptr; }

  // Where the element with these first indices, and zeros for the rest, lies.
  template <class... Indices>
  KW_ANYWHERE T* row(Indices... indices) const {
    static_assert(sizeof...(indices) <= kRank, "there are more indices than the tensor has axes");
    [[maybe_unused]] int axis = 0;
    int64_t offset = 0;
    ((offset += int64_t(indices) * strides[axis++]), ...);
    return data + offset;
  }

  template <class... Indices>
  KW_ANYWHERE T& operator()(Indices... indices) const {
    static_assert(sizeof...(indices) == kRank, "give an index for each axis, or use row()");
    return *row(indices...);
  }

  T* data;
  int64_t strides[kRank ? kRank : 1];
};

}  // namespace kw
