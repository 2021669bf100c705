// Calls the other operators' dispatchers as Python would, with no Python between them.
#include <cstring>
#include <deque>

#include "kernels/runtime/buffer.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {
namespace {

using kw::ops::Launch;
using kw::ops::Shape;
using kw::ops::Tensor;
using Optional = std::optional<Tensor>;

const std::optional<std::string> kAnyKernel;

Tensor Contiguous(void* data, kw::ops::DType dtype, const Shape& shape) {
  Tensor tensor = {data, {}, dtype, shape};
  for (int64_t axis = shape.rank, stride = 1; axis-- > 0; stride *= shape.sizes[axis]) {
    tensor.strides[axis] = stride;
  }
  return tensor;
}

// Between (batch, tokens, heads, size) and (batch, heads, tokens, size).
Tensor Swapped(Tensor tensor) {
  std::swap(tensor.shape.sizes[1], tensor.shape.sizes[2]);
  std::swap(tensor.strides[1], tensor.strides[2]);
  return tensor;
}

Tensor Narrowed(Tensor tensor, int axis, int64_t first, int64_t count) {
  tensor.data =
      static_cast<char*>(tensor.data) + first * tensor.stride(axis) * ElementBytes(tensor.dtype);
  tensor.shape.sizes[axis] = count;
  return tensor;
}

// Keeps the results in between. A thread keeps small ones for its next call, as fresh pages are
// slow.
class Steps final : public kw::ops::Caller {
 public:
  Steps(const Launch& launch, const Tensor& x, double eps)
      : launch_(launch),
        eps_(eps),
        buffers_(x.size(0) * x.size(1) * x.size(2) > 1 << 20 ? own_ : Kept()) {}

  // The result number `index` of the next operator goes there.
  Steps& Into(const Tensor& tensor, int index = 0) {
    return into_ = tensor, before_ = index, *this;
  }

  Tensor Linear(const Tensor& x, const Tensor& weight, const Optional& bias) {
    return linear(*this, x, weight, bias, {}, kAnyKernel, 0), latest_;
  }
  Tensor Norm(const Tensor& x, const Optional& weight) {
    return weight ? rms_norm(*this, x, *weight, eps_, {}, false, kAnyKernel, 0), earlier_ : x;
  }
  // The norm of the sum, and the sum.
  std::pair<Tensor, Tensor> Add(const Tensor& x, const Tensor& residual, const Tensor& weight) {
    return rms_norm(*this, x, weight, eps_, residual, true, kAnyKernel, 0),
           std::pair(earlier_, latest_);
  }
  Tensor Turn(const Tensor& x, const Tensor& cos, const Tensor& sin) {
    return rotary_embedding(*this, x, cos, sin, false, kAnyKernel, 0), latest_;
  }
  Tensor Gate(const Tensor& gate, const Tensor& up, const std::string& activation) {
    return gated_activation(*this, gate, up, activation, kAnyKernel, 0), latest_;
  }

 private:
  static std::deque<kw::Buffer>& Kept() {
    thread_local std::deque<kw::Buffer> kept;
    return kept;
  }

  Tensor NewResult(const Shape& shape, kw::ops::DType dtype, bool) override {
    earlier_ = latest_;
    if (before_-- == 0) return latest_ = into_;
    if (used_ == buffers_.size()) buffers_.emplace_back();
    latest_ = Contiguous(nullptr, dtype, shape);
    latest_.data =
        buffers_[used_++].Reserve<char>(latest_.size(0) * latest_.stride(0) * ElementBytes(dtype));
    return latest_;
  }
  // Every view here has contiguous rows, and a stack that is evenly spaced.
  void Gather(const char*, Tensor&, kw::ops::Contiguous) override {}
  void WarnDeprecated(const char*) override {}
  void RunKernel(const std::function<void()>& kernel) override { kernel(); }
  Launch LaunchOn(kw::ops::Device) override { return launch_; }

  const Launch& launch_;
  const double eps_;
  std::deque<kw::Buffer> own_, &buffers_;
  size_t used_ = 0;
  Tensor into_, latest_, earlier_;
  int before_ = -1;
};

}  // namespace

void DecoderAttention(const Launch& launch, const decoder_attention_call& call) {
  const int64_t batch = call.x.size(0), tokens = call.x.size(1), size = call.keys.size(3);
  const int64_t past = call.past;
  kw::Require(past >= 0 && past <= call.keys.size(2) - tokens, "keys: they have no room");
  kw::Require(size > 0 && size % 2 == 0 && call.out.size(2) % size == 0,
              "q: it is not whole heads");
  const auto heads_of = [&](const Tensor& rows, int64_t heads) {
    kw::Require(rows.size(2) == heads * size, "keys: they have other heads than the weights");
    return Contiguous(rows.data, rows.dtype, {4, {batch, tokens, heads, size}});
  };
  const Tensor out = heads_of(call.out, call.out.size(2) / size);
  const Tensor cos = Narrowed(call.cos, 2, 0, size / 2), sin = Narrowed(call.sin, 2, 0, size / 2);
  Steps steps(launch, call.x, call.eps);
  const Tensor x = steps.Norm(call.x, call.norm);
  const Tensor q = heads_of(steps.Linear(x, call.q, call.q_bias), out.size(2));
  const Tensor k = heads_of(steps.Linear(x, call.k, call.k_bias), call.keys.size(1));
  const Tensor v = heads_of(steps.Linear(x, call.v, call.v_bias), call.keys.size(1));

  const Tensor normed_q = Swapped(steps.Norm(q, call.q_norm)),
               normed_k = Swapped(steps.Norm(k, call.k_norm));
  steps.Into(Narrowed(call.keys, 2, past, tokens)).Turn(normed_k, cos, sin);
  const int64_t bytes = size * ElementBytes(v.dtype);
  const char* from = static_cast<const char*>(v.data);
  for (int64_t row = 0; row < batch * tokens; ++row) {
    const Tensor to =
        Narrowed(Narrowed(call.values, 0, row / tokens, 1), 2, past + row % tokens, 1);
    for (int64_t head = 0; head < to.size(1); ++head, from += bytes) {
      std::memcpy(static_cast<char*>(to.data) + head * to.stride(1) * ElementBytes(v.dtype), from,
                  bytes);
    }
  }
  if (!call.scale) return void(steps.Into(Swapped(out)).Turn(normed_q, cos, sin));
  const Tensor queries = Swapped(steps.Turn(normed_q, cos, sin));
  const auto seen = [&](const Tensor& cache) {
    return Swapped(Narrowed(cache, 2, 0, past + tokens));
  };
  block_sparse_attention(steps.Into(out), queries, seen(call.keys), seen(call.values), {}, {},
                         call.scale, call.causal, "top_left", false, kAnyKernel, 0, {}, {}, {}, {},
                         "bsnd", false, {}, {}, {});
}

void DecoderRest(const Launch& launch, const decoder_rest_call& call) {
  Steps steps(launch, call.x, call.eps);
  const Tensor projected =
      steps.Norm(steps.Linear(call.attended, call.o, call.o_bias), call.o_norm);
  const auto [x, residual] = steps.Add(projected, call.x, call.norm);
  const Tensor gate = steps.Linear(x, call.gate, call.gate_bias);
  const Tensor inner = steps.Gate(gate, steps.Linear(x, call.up, call.up_bias), call.activation);
  const Tensor down = steps.Norm(steps.Linear(inner, call.down, call.down_bias), call.down_norm);
  // Only the sum is wanted. Its norm costs less than a slower addition would.
  steps.Into(call.out, 1).Add(down, residual, call.norm);
}

}  // namespace kernelworks::kernels
