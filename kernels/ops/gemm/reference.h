#pragma once

#include "kernels/bench/problem.h"
#include "kernels/ops/gemm/op.h"

namespace kw::bench {

// Checks a product in the host's memory against double precision. Made before the kernel runs, as
// it reads C when beta is not 0. A small product is checked whole. A large one is checked at
// sampled elements, and every element enters a checksum of its row.
class GemmReference {
 public:
  explicit GemmReference(const Product& args);

  // What is wrong with C, or an empty string.
  std::string Check() const;

 private:
  struct Expected {
    int64_t row, column;
    double value, tolerance;
  };
  void Expect(int64_t row, int64_t column);
  void ComputeChecksums();

  Product args_;
  std::vector<Expected> elements_;
  std::vector<double> signs_, checksums_;
};

}  // namespace kw::bench
