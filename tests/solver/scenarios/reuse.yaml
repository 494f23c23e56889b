recipes:
  app: |
    version("2.0")
    version("1.0")
    variant("fast", default=False)
    depends_on("lib")
    depends_on("mpi")
    depends_on("cmake", type="build")
  other: depends_on("lib@2:")
  lib: |
    version("2.0")
    version("1.0")
    variant("debug", default=False)
    depends_on("cmake", type="build")
  cmake: |
    tags = ("build-tools",)
    version("4.0")
    version("3.0")
  openmpi: provides("mpi")
  mpich: provides("mpi")
  fixer: |
    depends_on("lib", patches=patch("https://example.org/fix.patch", sha256="0" * 64))
cases:
  the same request twice builds nothing: {request: app, installed: [app], builds: []}
  nor does one with a build tool in it: {request: app ^cmake@3, installed: [app ^cmake@3], builds: []}
  an older install is good enough:
    {request: app, installed: [app@1 ^lib@1+debug], gives: [app@1.0], builds: []}
  the best of several installs:
    {request: lib, installed: [lib@1, lib@2+debug, lib@2], gives: [lib@2.0~debug], builds: []}
  only what differs is built: {request: app+fast, installed: [app], builds: [app]}
  an installed provider is taken: {request: app, installed: [mpich], lacks: [openmpi]}
  unless the site prefers another:
    {request: app, installed: [mpich], packages: {all: {providers: {mpi: [openmpi]}}}, lacks: [mpich]}
  a reused node keeps what it links:
    {request: app other, installed: [app ^lib@1], builds: [app, lib, other]}
  the tool that built a reused node does not bind:
    {request: app ^cmake@4, installed: [lib ^cmake@3], builds: [app, cmake, openmpi]}
  a changed recipe does not matter:
    {request: app, installed: [app], edited: {lib: version("3.0")}, builds: []}
  nor does one that is gone:
    {request: app ^lib~debug, installed: [app], edited: {lib: ""}, builds: []}
  a newer CPU's binaries do not fit:
    {request: cmake, installed: [cmake], host: {target: haswell}, builds: [cmake]}
  an older CPU's do: {request: cmake, installed: [cmake target=x86_64_v3], builds: []}
  a newer glibc's do not: {request: cmake, installed: [cmake], host: {libc: "2.28"}, builds: [cmake]}
  an older glibc's do: {request: cmake, installed: [cmake], host: {libc: "2.41"}, builds: []}
  a requirement holds for installs too:
    {request: lib, installed: [lib], packages: {lib: {require: +debug}}, builds: [lib]}
  a patch that a dependent brings: {request: fixer, installed: [lib], builds: [fixer, lib]}
  pinned nodes stay, though better ones are installed:
    {request: app, pinned: app@1 ^lib@1, installed: [app], gives: [app@1.0 ^lib@1.0], builds: []}
  pinned nodes change only where they must:
    {request: app other, pinned: app ^lib@1 ^mpich, gives: [mpich], builds: [app, lib, other]}
  develop mode rebuilds the package and its dependents:
    {request: app, installed: [app], develop: {lib: /src/lib}, builds: [app, lib]}
  a working tree may have any version:
    {request: lib@=9.9, develop: {lib: /src/lib}, gives: [lib@9.9]}
