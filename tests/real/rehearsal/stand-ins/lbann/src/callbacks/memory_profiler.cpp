// Of a stand-in for LBANN. It compiles only after the recipe's patch.
struct MemUsage {
  int bytes;
  bool operator<(const MemUsage& other) { return bytes < other.bytes; }
};

bool uses_less(const MemUsage& first, const MemUsage& second) { return first < second; }
