// The header of a stand-in for Hydrogen.
#pragma once

#include <stand_in.hpp>

namespace stand_in {
void hydrogen(Report &report);
std::string hydrogen_kernel();
}  // namespace stand_in
