// The header of a stand-in for Aluminum.
#pragma once

#include <stand_in.hpp>

namespace stand_in {
void aluminum(Report &report);
std::string aluminum_kernel();
}  // namespace stand_in
