#include <fmt/core.h>

int main() { fmt::print("answer {:#x}\n", 42); }
