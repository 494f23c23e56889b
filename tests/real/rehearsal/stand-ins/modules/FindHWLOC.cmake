# A stand-in's module. Like Aluminum's and LBANN's, it looks beside the MPI before anywhere else.
include(StandIn)
list(TRANSFORM MPI_CXX_LIBRARIES REPLACE "/[^/]*$" "" OUTPUT_VARIABLE _beside_mpi)
stand_in_find(HWLOC HWLOC::hwloc HEADER hwloc.h LIBRARY hwloc
  HINTS ${HWLOC_DIR} $ENV{HWLOC_DIR} ${_beside_mpi} ${MPI_CXX_INCLUDE_PATH})
