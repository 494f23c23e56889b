# docs/reference/modules.md describes names, defaults and the Lmod hierarchy.
modules:
  # The kinds of module file that an install writes.
  enable: [tcl, lmod]

  # The folders to give to `module use`.
  roots:
    tcl: $root/modules/tcl
    lmod: $root/modules/lmod
