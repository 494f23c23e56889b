#include <iostream>
#include <string>
#include <zstr.hpp>

int main() {
  {
    zstr::ofstream out("check.gz");
    out << "round-trip";
  }
  zstr::ifstream in("check.gz");
  std::string text;
  in >> text;
  std::cout << text << "\n";
}
