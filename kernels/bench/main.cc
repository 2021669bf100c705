#include "kernels/bench/driver.h"

int main(int argc, char** argv) { return kw::bench::RunDriver(argc, argv, KW_OPERATION); }
