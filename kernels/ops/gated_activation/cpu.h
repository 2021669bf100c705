#pragma once

#include "kernels/cpu/author.h"

template <class Call>
void GatedActivation(const Call& call, const Cpu& cpu) {
  constexpr int kBytesAhead = 2048;
  const auto apply = [&](auto activated) {
    cpu.For(call.stack, [&](int64_t row) {
      const auto *gate = call.gate.row(row), *up = call.up.row(row);
      auto* const out = call.out.row(row);
      ForVectors(call.width, [=](int64_t at, int64_t count) KW_LAMBDA {
        PrefetchToL2(gate + at, kBytesAhead), PrefetchToL2(up + at, kBytesAhead);
        Store(out + at, count, activated(Load(gate + at, count)) * Load(up + at, count));
      });
    });
  };
  switch (call.activation) {
    case Call::Activation::kSilu:
      return apply([](Vec x) KW_LAMBDA { return Silu(x); });
    case Call::Activation::kGelu:
      return apply([](Vec x) KW_LAMBDA { return Gelu(x); });
    case Call::Activation::kGeluTanh:
      return apply([](Vec x) KW_LAMBDA { return GeluTanh(x); });
    case Call::Activation::kRelu:
      return apply([](Vec x) KW_LAMBDA { return Max(Vec{}, x); });
  }
}
