// The program of a stand-in for LBANN. It trains nothing, and prints what each dependency answers.
#include <mpi.h>

#include <clara.hpp>
#include <iostream>

#include "lbann.hpp"

int main(int argc, char **argv) {
  const char *banner = "This is a stand-in for LBANN, from hpcpkg's tests. It trains nothing.\n";
  if (argc != 3 || !stand_in::has_option(argc, argv, "--prototext")) {
    std::cout << banner << "usage: lbann --prototext FILE\n";
    return 0;
  }
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  stand_in::Report report;
  stand_in::lbann(report, argv[2]);
  if (rank == 0) {
    std::cout << banner;
    for (const auto &[name, answer] : report) std::cout << "* " << name << ": " << answer << "\n";
  }
  MPI_Finalize();
}
