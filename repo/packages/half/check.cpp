#include <half.hpp>
#include <iostream>

int main() {
  half_float::half x(1.5f);
  std::cout << float(x * x) << " in " << sizeof x << " bytes\n";
}
