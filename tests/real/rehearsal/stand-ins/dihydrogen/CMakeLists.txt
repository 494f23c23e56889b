# A stand-in for DiHydrogen: it finds and links what DiHydrogen does, and holds none of its code.
cmake_minimum_required(VERSION 3.21)
project(DiHydrogen VERSION 0.3.0 LANGUAGES CXX)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/stand-in)
include(StandIn)
include_directories(cmake/stand-in)

stand_in_needs(H2_ENABLE_CUDA)
stand_in_lacks(
  H2_ENABLE_ALUMINUM H2_ENABLE_DACE H2_ENABLE_DISTCONV_LEGACY H2_ENABLE_OPENMP H2_ENABLE_TESTS)

find_package(Hydrogen 1.5.0 CONFIG REQUIRED)
stand_in_needs(_HYDROGEN_HAVE_CUDA)
enable_language(CUDA)
find_package(CUDAToolkit 11.0.0 REQUIRED)
find_package(cuDNN REQUIRED)
find_package(spdlog CONFIG REQUIRED)

add_library(H2Core stand_in.cpp stand_in.cu)
target_compile_options(H2Core PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-extended-lambda>)
target_link_libraries(H2Core PUBLIC spdlog::spdlog ${HYDROGEN_LIBRARIES}
  cuda::cudnn CUDA::nvToolsExt CUDA::cuda_driver CUDA::cudart)

file(WRITE ${PROJECT_BINARY_DIR}/h2_config.hpp "// Of a stand-in.\n#define H2_HAS_CUDA 1\n")
stand_in_install(DiHydrogen NAMESPACE H2:: TARGETS H2Core
  HEADERS h2.hpp ${PROJECT_BINARY_DIR}/h2_config.hpp)
