// A stand-in for zstr, with none of its code. Like zstr, it leaves linking zlib to its user.
#pragma once

#include <zlib.h>

#include <string>

namespace stand_in {
inline std::string through_zlib(const std::string &text) {
  uLongf packed_size = compressBound(text.size()), size = text.size();
  std::string packed(packed_size, 0), unpacked(size, 0);
  compress((Bytef *)packed.data(), &packed_size, (const Bytef *)text.data(), text.size());
  uncompress((Bytef *)unpacked.data(), &size, (const Bytef *)packed.data(), packed_size);
  return unpacked;
}
}  // namespace stand_in
