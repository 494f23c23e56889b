#include <clara.hpp>
#include <iostream>

int main() {
  int width = 0;
  auto parser = clara::Parser() | clara::Opt(width, "width")["--width"];
  if (!parser.parse(clara::Args{"check", "--width", "42"})) return 1;
  std::cout << "width " << width << "\n";
}
