#include "kernels/bench/workload.h"

int main(int argc, char** argv) { return kw::bench::RunDriver(argc, argv, KW_OPERATION); }
