#include <cnpy.h>

#include <iostream>

int main() {
  const int values[] = {1, 2, 3};
  cnpy::npy_save("check.npy", values, {3});
  std::cout << "last " << cnpy::npy_load("check.npy").as_vec<int>().back() << "\n";
}
