// A stand-in for Aluminum, which calls MPI, hwloc, NCCL and the GPU's driver.
#include <cuda.h>
#include <hwloc.h>
#include <mpi.h>
#include <nccl.h>

#include "Al.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

void stand_in::aluminum(Report &report) {
  int sum = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &sum);
  sum += 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  report["mpi sum"] = std::to_string(sum);
#if MPIX_CUDA_AWARE_SUPPORT
  report["mpi is cuda-aware"] = "yes";
#else
  report["mpi is cuda-aware"] = "no";
#endif

  hwloc_topology_t topology;
  hwloc_topology_init(&topology);
  hwloc_topology_set_synthetic(topology, "core:3 pu:2");
  hwloc_topology_load(topology);
  report["hwloc threads"] = std::to_string(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU));
  hwloc_topology_destroy(topology);

  int nccl = 0;
  ncclGetVersion(&nccl);
  report["nccl"] = dotted(nccl / 10000, nccl / 100 % 100);
  report["driver"] = cuInit(0) == CUDA_SUCCESS ? "ready" : "no GPU";
  report["aluminum kernel"] = aluminum_kernel();
}
