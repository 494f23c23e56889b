#include <Al.hpp>
#include <iostream>

int main(int argc, char **argv) {
  Al::Initialize(argc, argv);
  {
    Al::MPIBackend::comm_type world(MPI_COMM_WORLD);
    float value = world.rank() + 1;
    Al::Allreduce<Al::MPIBackend>(&value, 1, Al::ReductionOperator::sum, world);
    std::cout << "sum " << value << "\n";
  }
  Al::Finalize();
}
