# A stand-in for Hydrogen: it finds and links what Hydrogen does, and holds none of its code.
cmake_minimum_required(VERSION 3.21)
project(Hydrogen VERSION 1.5.3 LANGUAGES CXX)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/stand-in)
include(StandIn)
include_directories(cmake/stand-in)

stand_in_needs(Hydrogen_ENABLE_ALUMINUM Hydrogen_ENABLE_CUB Hydrogen_ENABLE_CUDA
  Hydrogen_ENABLE_OPENMP Hydrogen_GENERAL_LAPACK_FALLBACK Hydrogen_USE_64BIT_INTS)
stand_in_lacks(Hydrogen_ENABLE_GPU_FP16 Hydrogen_ENABLE_HALF Hydrogen_ENABLE_OMP_TASKLOOP
  Hydrogen_ENABLE_TESTING Hydrogen_USE_64BIT_BLAS_INTS)

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
find_package(Aluminum 1.0.0 CONFIG REQUIRED)
stand_in_needs(AL_HAS_HOST_TRANSFER AL_HAS_NCCL)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
include(${PROJECT_SOURCE_DIR}/Lapack.cmake)

add_library(Hydrogen_CUDA stand_in.cu)
add_library(Hydrogen_CXX stand_in.cpp)
target_link_libraries(Hydrogen_CXX PUBLIC
  ${Aluminum_LIBRARIES} OpenMP::OpenMP_CXX MPI::MPI_CXX LAPACK::lapack
  CUDA::cudart CUDA::cublas CUDA::cusolver CUDA::nvml Hydrogen_CUDA)

# The recipe patches this call, so that flags with quotes in them leave a header that compiles.
set(MPI_FLAGS "-DNAME=\"quoted\"")
configure_file(config.h.in
  "${PROJECT_BINARY_DIR}/include/El/config.h")
target_include_directories(Hydrogen_CXX PRIVATE ${PROJECT_BINARY_DIR}/include)

file(WRITE ${PROJECT_BINARY_DIR}/include/El/hydrogen_config.h
  "// Of a stand-in.\n#define HYDROGEN_HAVE_CUDA\n")
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/El DESTINATION include)
install(FILES Lapack.cmake DESTINATION lib/cmake/hydrogen)
stand_in_install(Hydrogen NAMESPACE H:: TARGETS Hydrogen_CXX Hydrogen_CUDA HEADERS El.hpp)
