# docs/reference/modules.md describes names, sets and the Lmod hierarchy, and
# module-contents.md beside it variables, autoloading and templates.
modules:
  # The kinds of module file that an install writes.
  enable: [tcl, lmod]

  # The folders to give to `module use`.
  roots:
    tcl: $root/modules/tcl
    lmod: $root/modules/lmod
