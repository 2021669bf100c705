#ifndef KERNELS_BENCH_DRIVER_H_
#define KERNELS_BENCH_DRIVER_H_

namespace kw::bench {

// The whole of a benchmark's main. With no `operation`, the first argument names it.
int RunDriver(int argc, char** argv, const char* operation);

}  // namespace kw::bench

#endif  // KERNELS_BENCH_DRIVER_H_
