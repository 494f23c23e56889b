toolchains:
  mixed:
  - spec: cflags="-O2 -g"
  - {spec: "%c=llvm@18", when: "%c"}
  - {spec: "%fortran=gcc fflags=-O1", when: "%fortran"}
  gcc-13.2: "%c,cxx=gcc@13.2"
