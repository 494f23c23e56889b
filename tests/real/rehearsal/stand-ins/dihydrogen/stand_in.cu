// The kernel of a stand-in for DiHydrogen. nvcc has to accept the headers of spdlog and fmt too.
#include <spdlog/spdlog.h>

#include "h2.hpp"

static __global__ void answer(int *number) { *number = 42; }

std::string stand_in::dihydrogen_kernel() { return fmt::format("{}", result_of(answer)); }
