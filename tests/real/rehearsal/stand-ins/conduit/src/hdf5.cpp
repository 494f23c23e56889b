// A stand-in for Conduit, which calls parallel HDF5.
#include <hdf5.h>

#include <numeric>
#include <vector>

#include "conduit.hpp"

int stand_in::sum_through_hdf5(const char *path) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const hsize_t all = ranks, place = rank, one = 1;
  const int number = rank + 1;

  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hid_t whole = H5Screate_simple(1, &all, nullptr), mine = H5Screate_simple(1, &one, nullptr);
  hid_t data = H5Dcreate2(file, "n", H5T_NATIVE_INT, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Sselect_elements(whole, H5S_SELECT_SET, 1, &place);
  H5Dwrite(data, H5T_NATIVE_INT, mine, whole, H5P_DEFAULT, &number);
  H5Dclose(data);
  H5Fclose(file);
  MPI_Barrier(MPI_COMM_WORLD);

  std::vector<int> numbers(ranks);
  file = H5Fopen(path, H5F_ACC_RDONLY, access);
  data = H5Dopen2(file, "n", H5P_DEFAULT);
  H5Dread(data, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data());
  for (const hid_t handle : {data, file, mine, whole, access}) H5Idec_ref(handle);
  return std::accumulate(numbers.begin(), numbers.end(), 0);
}
