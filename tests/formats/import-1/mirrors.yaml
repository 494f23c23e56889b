# Your own settings go in the folder above imported/. This file is from
# hpcpkg import spack --root=/opt/spack
mirrors:
  near: {url: 'file:///opt/mirror', binary: false}
# hpcpkg format 1, checksum 50e1bd0a
