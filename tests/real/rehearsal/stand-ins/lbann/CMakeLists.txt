# A stand-in for LBANN: it finds and links what LBANN does, and holds none of its code.
cmake_minimum_required(VERSION 3.21)
project(LBANN VERSION 0.104.0 LANGUAGES C CXX)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/modules)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/stand-in)
include(StandIn)
include_directories(cmake/stand-in)

stand_in_needs(LBANN_WITH_CONDUIT LBANN_WITH_EMBEDDED_PYTHON LBANN_WITH_HWLOC
  LBANN_WITH_PYTHON_FRONTEND LBANN_PFE_PYTHON_EXECUTABLE LBANN_PFE_PYTHONPATH)
option(LBANN_WITH_CNPY "On unless told, as in LBANN" ON)
option(LBANN_WITH_VISION "On unless told, as in LBANN" ON)
stand_in_lacks(LBANN_DETERMINISTIC LBANN_WITH_ADDRESS_SANITIZER LBANN_WITH_BOOST LBANN_WITH_CALIPER
  LBANN_WITH_CNPY LBANN_WITH_DISTCONV LBANN_WITH_FFT LBANN_WITH_NVPROF LBANN_WITH_ONEDNN
  LBANN_WITH_ONNX LBANN_WITH_TBINF LBANN_WITH_UNIT_TESTING LBANN_WITH_VISION LBANN_WITH_VTUNE)

# The run paths are LBANN's too. With the second line, CMake adds the folder of the driver's stub.
set(CMAKE_INSTALL_RPATH ${CMAKE_INSTALL_PREFIX}/lib ${CMAKE_INSTALL_RPATH})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH TRUE)

find_package(Threads REQUIRED)
find_package(Clara REQUIRED)
find_package(CEREAL CONFIG REQUIRED NAMES CEREAL cereal)
find_package(Hydrogen 1.5.0 CONFIG REQUIRED)
stand_in_needs(_HYDROGEN_HAVE_CUDA Aluminum_FOUND)
find_package(DiHydrogen CONFIG REQUIRED COMPONENTS Meta Patterns)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(Protobuf 3.0.0 CONFIG REQUIRED)
enable_language(CUDA)
find_package(CUDAToolkit 11.0.0 REQUIRED)
find_package(cuDNN REQUIRED)
find_package(cuTENSOR REQUIRED)
find_package(ZSTR REQUIRED)
find_package(ZLIB MODULE REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development)
find_package(HWLOC REQUIRED)
find_package(Conduit 0.7.0 CONFIG REQUIRED)

add_custom_command(OUTPUT lbann.pb.cc lbann.pb.h lbann_pb2.py DEPENDS lbann.proto
  COMMAND protobuf::protoc --cpp_out=. --python_out=. -I ${PROJECT_SOURCE_DIR} lbann.proto)
add_library(LbannProto lbann.pb.cc)
target_link_libraries(LbannProto PUBLIC protobuf::libprotobuf)

add_library(lbann
  src/stand_in.cpp src/stand_in.cu src/callbacks/memory_profiler.cpp src/optimizers/adam.cpp)
target_compile_definitions(lbann PRIVATE LBANN_DATATYPE=${LBANN_DATATYPE})
target_include_directories(lbann PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(lbann PUBLIC LbannProto HWLOC::hwloc H2::H2Core ${HYDROGEN_LIBRARIES}
  ${Aluminum_LIBRARIES} conduit::conduit conduit::conduit_mpi clara::clara Python::Python cereal
  ZSTR::ZSTR OpenMP::OpenMP_CXX Threads::Threads MPI::MPI_CXX CUDA::cudart CUDA::nvToolsExt
  CUDA::cufft cuda::cudnn cuTENSOR::cuTENSOR ZLIB::ZLIB)

add_executable(lbann-bin src/main.cpp)
set_target_properties(lbann-bin PROPERTIES OUTPUT_NAME lbann)
target_link_libraries(lbann-bin PRIVATE lbann)
install(TARGETS lbann LbannProto DESTINATION lib)
install(TARGETS lbann-bin DESTINATION bin)

# As in LBANN, setuptools installs the package, nobody looks at its exit status, and the generated
# module goes beside it.
set(python "python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
set(packages "${CMAKE_INSTALL_PREFIX}/lib/${python}/site-packages")
file(RELATIVE_PATH python_sources ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/python)
configure_file(setup.py.in setup.py @ONLY)
install(CODE "execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR}/setup.py install
  --root ${packages} --install-lib . --install-data .)")
install(FILES ${PROJECT_BINARY_DIR}/lbann_pb2.py DESTINATION ${packages})
