# A stand-in for Conduit: it finds and links what Conduit does, and holds none of its code.
cmake_minimum_required(VERSION 3.21)
project(conduit VERSION 0.9.7 LANGUAGES C CXX)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/../cmake/stand-in)
include(StandIn)

stand_in_needs(ENABLE_MPI HDF5_DIR ZLIB_DIR)
stand_in_lacks(
  CONDUIT_ENABLE_TESTS ENABLE_DOCS ENABLE_EXAMPLES ENABLE_FORTRAN ENABLE_PYTHON ENABLE_TESTS)

find_package(MPI REQUIRED)
set(ZLIB_ROOT ${ZLIB_DIR})
find_package(ZLIB REQUIRED)
# HDF5_DIR is a prefix to Conduit, where CMake would take it for the folder of a package.
set(HDF5_ROOT ${HDF5_DIR})
find_package(HDF5 REQUIRED)

add_library(conduit hdf5.cpp)
target_include_directories(conduit PRIVATE ${HDF5_INCLUDE_DIRS})
target_link_libraries(conduit PUBLIC ${HDF5_LIBRARIES} ZLIB::ZLIB MPI::MPI_CXX)
add_library(conduit_mpi mpi.cpp)
target_link_libraries(conduit_mpi PUBLIC conduit MPI::MPI_CXX)

stand_in_install(Conduit NAMESPACE conduit:: TARGETS conduit conduit_mpi HEADERS conduit.hpp)
