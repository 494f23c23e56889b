# A stand-in's module, with the hints of LBANN's.
include(StandIn)
stand_in_find(ZSTR ZSTR::ZSTR HEADER zstr.hpp HINTS ${ZSTR_DIR} $ENV{ZSTR_DIR})
