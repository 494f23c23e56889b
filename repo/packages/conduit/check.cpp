#include <conduit.hpp>
#include <iostream>

int main() {
  conduit::Node tree;
  tree["job/nodes"] = 128;
  std::cout << tree.to_yaml();
}
