# A stand-in's module. LBANN's hides DiHydrogen's, and spells its variable otherwise.
include(StandIn)
stand_in_find(cuDNN cuda::cudnn HEADER cudnn.h LIBRARY cudnn VARIABLE CUDNN_LIBRARY
  HINTS ${CUDNN_DIR} $ENV{CUDNN_DIR} ${cuDNN_DIR} $ENV{cuDNN_DIR} $ENV{CUDA_TOOLKIT_ROOT_DIR})
