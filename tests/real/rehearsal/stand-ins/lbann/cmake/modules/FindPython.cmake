# A stand-in for LBANN's own module, which the recipe has to put aside.
message(FATAL_ERROR "LBANN's FindPython needs distutils, and may link several versions of Python")
