# A stand-in's module, with the hints of LBANN's.
include(StandIn)
stand_in_find(Clara clara::clara HEADER clara.hpp
  HINTS ${CLARA_DIR} $ENV{CLARA_DIR} ${Clara_DIR} $ENV{Clara_DIR})
