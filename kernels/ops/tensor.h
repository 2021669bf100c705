// The path that the first release gave to this header.
#include "kernels/python/tensor.h"
