// x86 intrinsics as portable code, so that a machine can test kernels that it could not run.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

// SIMDe lacks these two.
static inline float _mm512_reduce_add_ps(__m512 value) {
  float sum = 0;
  for (int lane = 0; lane < 16; ++lane) sum += value[lane];
  return sum;
}

static inline __m256i _mm512_cvtps_ph(__m512 value, int) {
  __m256 halves[2];
  __builtin_memcpy(halves, &value, sizeof value);
  return _mm256_set_m128i(_mm256_cvtps_ph(halves[1], 0), _mm256_cvtps_ph(halves[0], 0));
}
