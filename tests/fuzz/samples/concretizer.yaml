concretizer:
  unify: when_possible
  reuse:
    roots: false
    exclude: [zlib@1.2]
    from:
    - {type: local, include: ["%gcc"]}
    - {type: external}
  targets: {granularity: generic, host_compatible: true}
  duplicates: {strategy: minimal}
