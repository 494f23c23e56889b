// What the stand-ins' programs share.
#pragma once

#include <cuda_runtime.h>

#include <map>
#include <string>

namespace stand_in {

// What each dependency answered, by name.
using Report = std::map<std::string, std::string>;

inline std::string dotted(int major, int minor) {
  return std::to_string(major) + "." + std::to_string(minor);
}

inline bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

#ifdef __CUDACC__
// The number that one thread of `kernel` writes.
inline std::string result_of(void (*kernel)(int *)) {
  int *number = nullptr;
  if (!has_gpu()) return "no GPU";
  if (cudaMallocManaged(&number, sizeof *number) != cudaSuccess) return "no memory";
  kernel<<<1, 1>>>(number);
  const bool ran = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
  const std::string result = ran ? std::to_string(*number) : "failed";
  cudaFree(number);
  return result;
}
#endif

}  // namespace stand_in
