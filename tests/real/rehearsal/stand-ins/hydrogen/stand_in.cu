// The kernel of a stand-in for Hydrogen, which needs the toolkit's CUB.
#include <cub/block/block_reduce.cuh>

#include "El.hpp"

static __global__ void answer(int *number) { *number = cub::BlockReduce<int, 1>().Sum(42); }

std::string stand_in::hydrogen_kernel() { return result_of(answer); }
