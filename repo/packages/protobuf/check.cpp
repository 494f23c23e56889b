#include <iostream>

#include "job.pb.h"

int main() {
  Job sent, received;
  sent.set_name("train");
  sent.set_n(128);
  if (!received.ParseFromString(sent.SerializeAsString())) return 1;
  std::cout << received.name() << " on " << received.n() << " nodes\n";
}
