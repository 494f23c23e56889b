// The kernel of a stand-in for Aluminum.
#include "Al.hpp"

static __global__ void answer(int *number) { *number = 42; }

std::string stand_in::aluminum_kernel() { return result_of(answer); }
