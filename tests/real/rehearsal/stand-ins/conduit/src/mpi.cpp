// A stand-in for Conduit's MPI library.
#include <mpi.h>

#include "conduit.hpp"

int stand_in::rank_count() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}
