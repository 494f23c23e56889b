hpcpkg:
  include:
  - path: absent.yaml
    optional: true
    when: env.get("CI") != "true" and re.match("x86", target)
  definitions:
  - mpis: [openmpi, mpich]
  - stack: [hwloc@2.10]
    when: os in ["debian12"] or arch.satisfies("target=x86_64:")
  specs:
  - protobuf cxxflags="-O2 -g"
  - specs: [nccl]
    when: ~cuda
  - matrix:
    - [hdf5+mpi, fftw+mpi]
    - [$^mpis]
    exclude: [fftw ^mpich]
  - group: gpu
    specs: [$stack]
    override:
      packages:
        all: {variants: +cuda}
  - group: tools
    needs: [gpu]
    specs: [cmake]
  pip: ["lightning>=2.4,<3", --pre]
  concretizer:
    unify: when_possible
    reuse: false
  view:
    default:
      root: views/gpu
      group: gpu
      link_type: copy
      select: [^mpi]
      projections:
        all: "{name}-{hash:7}"
  develop:
    hwloc: {spec: hwloc@=3, path: $env/hwloc}
  env_vars:
    set: {OMP_NUM_THREADS: 4, A: "${B:-~/x}:$env/y:$$", PATH: "a:$PATH:b"}
  container:
    format: docker
    images: {os: "debian:12"}
    os_packages:
      final: [less]
    labels: {owner: ann}
  packages:
    hwloc:
      version: [2.10]
