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
    filter_hierarchy_specs: {python: [mpi]}
  prefix_inspections:
    ./lib: [LD_LIBRARY_PATH, "LIB_{name}"]
  other:
    arch_folder: true
    use_view: false
    lmod:
      blacklist: [cmake]
      ^mpi::
        autoload: direct
        load: [site/1.0]
        conflict: ["{name}"]
        template: site.lua
        filter: {exclude_env_vars: [CPATH]}
        environment:
          set: {"{name}_ROOT": "{prefix}"}
          unset: [OLD]
          prepend_path: {PATH: "{^mpi.prefix}/bin"}
