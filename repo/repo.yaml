repo:
  namespace: hpcpkg
