// The kernel of a stand-in for LBANN.
#include "lbann.hpp"

static __global__ void answer(int *number) { *number = 42; }

std::string stand_in::lbann_kernel() { return result_of(answer); }
