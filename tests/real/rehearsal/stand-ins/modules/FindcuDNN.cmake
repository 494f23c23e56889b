# A stand-in's module, with the hints of DiHydrogen's.
include(StandIn)
stand_in_find(cuDNN cuda::cudnn HEADER cudnn_version.h LIBRARY cudnn
  VERSION CUDNN_MAJOR CUDNN_MINOR CUDNN_PATCHLEVEL
  HINTS ${CUDNN_DIR} $ENV{CUDNN_DIR} ${cuDNN_DIR} $ENV{cuDNN_DIR} $ENV{CUDA_TOOLKIT_ROOT_DIR})
