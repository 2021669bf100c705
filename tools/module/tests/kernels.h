#include <algorithm>
#include <numeric>

#include "kernels/cpu/author.h"

template <class Call>
void WriteCache(const Call& call, const Cpu& cpu) {
  for (int64_t token = 0; token < call.tokens; ++token) {
    const int64_t slot = call.slots(token);
    kw::Require(slot >= 0 && slot < call.places, "slots: there is no place ", slot);
  }
  cpu.For(call.tokens, [&](int64_t token) {
    for (int64_t head = 0; head < call.heads; ++head) {
      auto* to = call.cache.row(call.slots(token), head * call.size);
      ForVectors(call.size, [&](int64_t at, int64_t count) {
        Store(to + at, count, Load(call.keys.row(token, head) + at, count) * float(call.scale));
      });
    }
  });
}

template <class Call>
void First(const Call& call, const Cpu& cpu) {
  cpu.For(call.rows, [&](int64_t row) {
    int64_t best = 0;
    for (int64_t at = 1; at < call.width; ++at)
      best = call.x(row, at) > call.x(row, best) ? at : best;
    call.values(row, 0) = call.x(row, call.indices(row, 0) = best);
  });
}

template <class Call>
void Sorted(const Call& call, const Cpu& cpu) {
  cpu.For(call.rows, [&](int64_t row, int worker) {
    int64_t* order = cpu.Workspace<int64_t>(worker);
    std::iota(order, order + call.width, 0);
    std::stable_sort(order, order + call.width,
                     [&](int64_t a, int64_t b) { return call.x(row, a) > call.x(row, b); });
    for (int64_t at = 0; at < call.k; ++at) {
      call.values(row, at) = call.x(row, call.indices(row, at) = order[at]);
    }
  });
}
