#include <stdio.h>
#include <zlib.h>

int main(void) {
  Bytef text[] = "round trip", packed[64], unpacked[64];
  uLongf packed_size = sizeof packed, unpacked_size = sizeof unpacked;
  if (compress(packed, &packed_size, text, sizeof text) != Z_OK) return 1;
  if (uncompress(unpacked, &unpacked_size, packed, packed_size) != Z_OK) return 1;
  puts((char *)unpacked);
  return 0;
}
