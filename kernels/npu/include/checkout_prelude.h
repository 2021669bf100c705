// Lets a host compiler read a full CATLASS checkout.
#pragma once

#include "ascendc_shim.h"

#include "catlass/catlass.hpp"

// With no architecture set, this header leaves out its <<<...>>> launch, which is not C++.
#pragma push_macro("CATLASS_ARCH")
#undef CATLASS_ARCH
#include "catlass/gemm/device/device_gemm.hpp"
#pragma pop_macro("CATLASS_ARCH")
