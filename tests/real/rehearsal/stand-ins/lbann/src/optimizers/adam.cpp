// Of a stand-in for LBANN. It compiles only after the recipe's patch.
#include <cmath>

namespace lbann {
bool is_usable(double step) { return lbann::isfinite(step); }
}  // namespace lbann
