#include <cereal/archives/json.hpp>
#include <iostream>

int main() {
  cereal::JSONOutputArchive archive(std::cout);
  archive(cereal::make_nvp("answer", 42));
}
