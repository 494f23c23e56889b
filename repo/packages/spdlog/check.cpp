#include <spdlog/spdlog.h>

int main() { spdlog::info("answer {}", 42); }
