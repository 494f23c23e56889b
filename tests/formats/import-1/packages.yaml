# Your own settings go in the folder above imported/. This file is from
# hpcpkg import spack --root=/opt/spack
packages:
  all:
    providers:
      mpi: [mpich]
  hwloc:
    externals:
    - {spec: hwloc@2.9.0, prefix: /opt/hwloc, id: hwloc}
  mpich:
    externals:
    - spec: mpich@4.1
      prefix: /opt/mpich
      id: mpich
      dependencies:
      - id: hwloc
        deptypes: [link]
# hpcpkg format 1, checksum 7c54c87d
