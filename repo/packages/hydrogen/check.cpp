#include <El.hpp>
#include <iostream>

int main(int argc, char **argv) {
  El::Environment environment(argc, argv);
  El::Grid grid;
  El::DistMatrix<double> ones(4, 4, grid);
  El::Fill(ones, 1.0);
  std::cout << "norm " << El::FrobeniusNorm(ones) << "\n";
}
