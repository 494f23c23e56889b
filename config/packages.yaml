# The order of providers, where the site states none and declares none as an external.
packages:
  all:
    providers:
      c: [gcc, llvm, intel-oneapi-compilers, nvhpc, cce]
      cxx: [gcc, llvm, intel-oneapi-compilers, nvhpc, cce]
      fortran: [gcc, llvm, intel-oneapi-compilers, nvhpc, cce]
      mpi: [openmpi, mpich]
      blas: [openblas]
      lapack: [openblas]
      fftw-api: [fftw]
      pkgconfig: [pkgconf]
      zlib-api: [zlib]
