// The header of a stand-in for Conduit.
#pragma once

namespace stand_in {
// Each rank writes its own number, from 1, into one HDF5 file. Returns the sum of what is there.
int sum_through_hdf5(const char *path);
int rank_count();
}  // namespace stand_in
