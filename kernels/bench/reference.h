// Test data, and checks of results against double precision. All pointers are the host's.
#ifndef KERNELS_BENCH_REFERENCE_H_
#define KERNELS_BENCH_REFERENCE_H_

#include <string>
#include <vector>

#include "kernels/kernelworks.h"

namespace kw::bench {

void FillRandom(void* data, kw_dtype dtype, int64_t count, uint64_t seed);

// Half a unit in the last place of 1.
double Epsilon(kw_dtype dtype);

// Made before the kernel runs, as it reads C when beta is not 0. A small product is checked whole.
// A large one is checked at sampled elements, and every element enters a checksum of its row.
class GemmReference {
 public:
  explicit GemmReference(const kw_gemm_args& args);

  // What is wrong with C, or an empty string.
  std::string Check() const;

 private:
  struct Expected {
    int64_t row, column;
    double value, tolerance;
  };
  void Expect(int64_t row, int64_t column);
  void ComputeChecksums();

  const kw_gemm_args args_;
  std::vector<Expected> elements_;
  std::vector<double> signs_, checksums_;
};

// Checks up to `rows` query rows of `out` and `lse`, the first and the last among them.
std::string CheckAttention(const kw_attention_args& args, int64_t rows);

}  // namespace kw::bench

#endif  // KERNELS_BENCH_REFERENCE_H_
