#include <hdf5.h>
#include <stdio.h>

/* Each rank writes one element of a shared dataset, and then all read the whole. */
int main(int argc, char **argv) {
  int rank = 0, values[2] = {0, 0};
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#ifdef H5_HAVE_PARALLEL
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
#endif
  if (H5Zfilter_avail(H5Z_FILTER_DEFLATE) <= 0) return 1;

  hsize_t two = 2, one = 1, start = rank;
  int mine = 10 + rank;
  hid_t file = H5Fcreate("check.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  hid_t space = H5Screate_simple(1, &two, NULL), element = H5Screate_simple(1, &one, NULL);
  hid_t data = H5Dcreate2(file, "n", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &one, NULL);
  if (H5Dwrite(data, H5T_NATIVE_INT, element, space, H5P_DEFAULT, &mine) < 0) return 1;
  H5Dclose(data);
  H5Fclose(file);

  file = H5Fopen("check.h5", H5F_ACC_RDONLY, access);
  data = H5Dopen2(file, "n", H5P_DEFAULT);
  if (H5Dread(data, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return 1;
  printf("read %d %d\n", values[0], values[1]);
  H5close();
#ifdef H5_HAVE_PARALLEL
  MPI_Finalize();
#endif
  return 0;
}
