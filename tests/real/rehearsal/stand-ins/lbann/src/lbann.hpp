// The header of a stand-in for LBANN.
#pragma once

#include <stand_in.hpp>

namespace stand_in {
void lbann(Report &report, const std::string &prototext);
std::string lbann_kernel();
}  // namespace stand_in
