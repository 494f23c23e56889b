config:
  install_path_scheme: "${PACKAGE}/{^mpi.name}-{version}-{hash:7}"
  install_tree:
    root: /project/store
    padded_length: 128
  build_stage:
  - $tempdir/stage
  - ~/stage
  build_jobs: 8
  connect_timeout: 2.5
  solve_time_limit: 1200
  sources: [cache, mirror]
  locks: mkdir
  ccache: true
  keep_variables: ["LM_*"]
  build_environment:
    set: {LM_LICENSE_FILE: 27000@licences}
    unset: [DISPLAY]
    prepend_path:
      PATH: /opt/a:/opt/b
  equivalent_sources:
    zlib@1.3.1:
    - url: file:///sources/zlib-1.3.1.tar.gz
      sha256: "abababababababababababababababababababababababababababababababab"
