# A stand-in's module, with the hints of LBANN's.
include(StandIn)
stand_in_find(cuTENSOR cuTENSOR::cuTENSOR HEADER cutensor.h LIBRARY cutensor
  VERSION CUTENSOR_MAJOR CUTENSOR_MINOR CUTENSOR_PATCH
  HINTS ${cuTENSOR_DIR} $ENV{cuTENSOR_DIR} $ENV{CUDA_TOOLKIT_ROOT_DIR})
