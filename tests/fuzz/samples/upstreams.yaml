upstreams:
  site:
    install_tree: /sw/store
  group: /project/store
