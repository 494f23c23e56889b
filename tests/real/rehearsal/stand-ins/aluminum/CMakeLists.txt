# A stand-in for Aluminum: it finds and links what Aluminum does, and holds none of its code.
cmake_minimum_required(VERSION 3.21)
project(ALUMINUM VERSION 1.4.1 LANGUAGES CXX)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/stand-in)
include(StandIn)
include_directories(cmake/stand-in)

stand_in_needs(ALUMINUM_ENABLE_CUDA ALUMINUM_ENABLE_HOST_TRANSFER ALUMINUM_ENABLE_NCCL)
stand_in_lacks(AL_DEBUG_HANG_CHECK ALUMINUM_ENABLE_MPI_CUDA ALUMINUM_ENABLE_MPI_CUDA_RMA
  ALUMINUM_ENABLE_NVPROF ALUMINUM_ENABLE_STREAM_MEM_OPS ALUMINUM_ENABLE_THREAD_MULTIPLE
  ALUMINUM_ENABLE_TRACE ALUMINUM_MPI_SERIALIZE)

find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(HWLOC REQUIRED)
enable_language(CUDA)
find_package(CUDAToolkit 11.0 REQUIRED)
find_package(NCCL 2.14.0 REQUIRED)

add_library(Al stand_in.cpp stand_in.cu)
target_link_libraries(Al PUBLIC
  HWLOC::hwloc MPI::MPI_CXX Threads::Threads CUDA::cudart CUDA::cuda_driver cuda::nccl)

file(WRITE ${PROJECT_BINARY_DIR}/Al_config.hpp "// Of a stand-in.\n#define AL_HAS_CUDA\n")
stand_in_install(Aluminum NAMESPACE AL:: TARGETS Al
  HEADERS Al.hpp ${PROJECT_BINARY_DIR}/Al_config.hpp)
