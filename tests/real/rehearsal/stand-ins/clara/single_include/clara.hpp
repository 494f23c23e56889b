// A stand-in for Clara, with none of its code.
#pragma once

#include <algorithm>
#include <string>

namespace stand_in {
inline bool has_option(int argc, char **argv, const std::string &name) {
  return std::find(argv + 1, argv + argc, name) != argv + argc;
}
}  // namespace stand_in
