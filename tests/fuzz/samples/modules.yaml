modules:
  enable: [tcl, lmod]
  roots:
    lmod: /project/modules
  tcl:
    hash_length: 4
    defaults: [gcc@12]
    exclude: [cmake]
    hide_implicits: true
    projections:
      all: "{name}/{version}-{compiler.name}"
      ^mpi: "{name}/{version}-{^mpi.name}"
    all:
      suffixes:
        +cuda: gpu
  lmod:
    core_compilers: [gcc@12]
    hierarchy: [mpi]
