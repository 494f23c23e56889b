packages:
  all:
    providers:
      mpi: [mpich, openmpi]
    variants: +cuda cuda_arch=80
    target: [x86_64_v3]
    permissions: {read: world, write: user}
  hwloc:
    version: [2.10, 2.9]
    prefer: ["+pci"]
    conflict:
    - spec: "@2.4"
      message: it is too old
    require:
    - "~cuda"
    - one_of: ["%gcc", "%llvm"]
      when: "@2:"
  gcc:
    buildable: false
    externals:
    - spec: gcc@12.2.0 languages=c,c++
      prefix: /opt/gcc
      modules: [gcc/12]
      extra_attributes:
        compilers: {c: /opt/gcc/bin/gcc, cxx: g++}
        flags: {cflags: -O2}
        extra_rpaths: [/opt/gcc/lib64]
        environment:
          set: {GCC_HOME: /opt/gcc}
