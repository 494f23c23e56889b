recipes:
  app: |
    depends_on("hdf5")
    depends_on("mpi")
  hdf5: |
    depends_on("mpi")
    depends_on("zlib")
  tool: depends_on("zlib")
  user: |
    depends_on("tool", type="build")
    depends_on("zlib")
  zlib: |
    version("1.3")
    version("1.2")
  openmpi: |
    version("5.0")
    provides("mpi")
  mpich: provides("mpi")
packages:
  openmpi:
    externals:
    - {spec: openmpi@4.1, prefix: /opt/new, id: new}
    - {spec: openmpi@4.0, prefix: /opt/old, id: old}
  zlib:
    externals: [{spec: zlib@1.2, prefix: /opt/zlib}]
  hdf5:
    externals:
    - {spec: hdf5@0.9, prefix: /opt/hdf5, dependencies: [{id: old}, {spec: zlib}]}
cases:
  an external brings what it was built on:
    {request: app, gives: [hdf5@0.9 ^mpi=openmpi@4.0 ^zlib@1.2], lacks: [openmpi@4.1], builds: [app]}
  which a request may name: {request: hdf5 ^openmpi@4.0, builds: []}
  it is built anew for another release of its MPI: {request: app ^openmpi@4.1, builds: [app, hdf5]}
  and for another MPI: {request: app ^mpich, lacks: [openmpi], builds: [app, hdf5, mpich]}
  also if that is a root: {request: hdf5 mpich, lacks: [openmpi], builds: [hdf5, mpich]}
  or is required:
    request: hdf5
    packages: {all: {require: ^mpich}}
    builds: [hdf5, mpich]
  unless it may not be built:
    request: app ^mpich
    packages:
      hdf5:
        buildable: false
        externals: [{spec: hdf5@0.9, prefix: /opt/hdf5, dependencies: [{id: old}]}]
    fails: ["at /opt/hdf5 does not fit: it is bound to openmpi@4.0"]
  what is built on it is reused: {request: app, installed: [app], builds: []}
  but not once it is bound to another:
    request: app
    installed: [app]
    packages:
      hdf5:
        externals: [{spec: hdf5@0.9, prefix: /opt/hdf5, dependencies: [{id: new}, {spec: zlib}]}]
    gives: [app ^openmpi@4.1]
    builds: [app]
  a build dependency binds nothing:
    request: tool zlib@1.3
    packages:
      tool:
        externals: [{spec: tool@1, prefix: /opt/tool, dependencies: [{spec: zlib, deptypes: build}]}]
    builds: [zlib]
  one whose dependency is not there is left out:
    {request: hdf5, packages: {zlib: {}}, builds: [hdf5, zlib]}
  a version that only the external has cannot be built for another MPI:
    request: hdf5@0.9 ^mpich
    fails: [its recipe has no such version, "at /opt/hdf5 does not fit: it is bound to openmpi@4.0"]
