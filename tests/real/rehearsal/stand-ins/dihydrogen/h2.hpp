// The header of a stand-in for DiHydrogen.
#pragma once

#include <stand_in.hpp>

namespace stand_in {
void dihydrogen(Report &report);
std::string dihydrogen_kernel();
}  // namespace stand_in
