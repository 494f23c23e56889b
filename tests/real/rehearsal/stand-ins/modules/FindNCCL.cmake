# A stand-in's module, with the hints of Aluminum's.
include(StandIn)
stand_in_find(NCCL cuda::nccl HEADER nccl.h LIBRARY nccl VERSION NCCL_MAJOR NCCL_MINOR NCCL_PATCH
  HINTS ${NCCL_DIR} $ENV{NCCL_DIR} ${NCCL2_DIR} $ENV{NCCL2_DIR})
