/* As much of a library of ABI version 1 as a loader looks at before it refuses one. */
#include "kernels/tests/released/kernelworks.h"

const char* kw_last_error(void) { return ""; }
