#include <cmath>

#include "kernels/cpu/author.h"

template <class Call, int kUnroll>
void L2Normalize(const Call& call, const Cpu& cpu) {
  cpu.For(call.stack, [&](int64_t row) {
    const auto* x = call.x.row(row);
    auto* out = call.out.row(row);
    Vec squares[kUnroll] = {};
    int64_t at = 0;
    for (; at + kUnroll * kLanes <= call.width; at += kUnroll * kLanes) {
      Unrolled<kUnroll>([&](int part) {
        const Vec value = Load(x + at + part * kLanes);
        squares[part] = Fma(value, value, squares[part]);
      });
    }
    for (; at < call.width; at += kLanes) {
      const Vec value = Load(x + at, call.width - at);
      squares[0] = Fma(value, value, squares[0]);
    }
    float sum = call.eps;
    for (const Vec& part : squares) sum += Sum(part);
    const float scale = 1 / std::sqrt(sum);
    ForVectors(call.width, [&](int64_t first, int64_t count) {
      Store(out + first, count, Load(x + first, count) * scale);
    });
  });
}
