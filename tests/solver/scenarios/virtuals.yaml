recipes:
  app: |
    variant("mpi", default=True)
    depends_on("mpi", when="+mpi")
    depends_on("solver+mpi", when="+mpi")
    depends_on("tests-only", type="test")
  solver: |
    variant("mpi", default=False)
    depends_on("mpi@2:", when="+mpi")
  openmpi: |
    version("5.0")
    version("4.1")
    variant("cuda", default=False)
    provides("mpi@:3.1")
    depends_on("hwloc")
  mpich: |
    version("4.0")
    version("3.0")
    provides("mpi@:3")
    provides("mpi@:4", when="@4:")
  hwloc: ""
  zlib: ""
  modern: depends_on("mpi@4")
  loyal: |
    depends_on("mpi")
    depends_on("mpich")
  launcher: depends_on("mpich")
  wedded: |
    depends_on("mpi")
    depends_on("launcher", type="build")
    conflicts("^mpich")
  picky: |
    depends_on("mpi")
    conflicts("^openmpi@5:")
    depends_on("zlib", when="^hwloc")
  pillow: |
    version("9.0")
    version("8.3")
    provides("pil")
    provides("pil@9.0", when="@9.0")
    provides("pil@8.3", when="@8.3")
  viewer: |
    depends_on("pil")
    conflicts("^pil@9")
  openblas: provides("blas", "lapack")
  blis: provides("blas")
  netlib: provides("lapack")
  numeric: |
    depends_on("blas")
    depends_on("lapack")
packages:
  all: {providers: {}}
cases:
  one provider for the graph: {request: app, gives: [app ^openmpi, solver ^openmpi], lacks: [mpich]}
  test dependencies are left out: {request: app, lacks: [tests-only]}
  the site's order: {request: app, packages: {all: {providers: {mpi: [mpich]}}}, lacks: [openmpi]}
  the request's choice: {request: app ^mpich, gives: [solver ^mpich], lacks: [openmpi]}
  by edge attributes: {request: "app ^[virtuals=mpi] mpich@3", gives: [mpich@3.0]}
  a variant of whatever provides: {request: app ^mpi+cuda, gives: [openmpi+cuda]}
  the version of the interface: {request: modern, gives: [mpich@4.0]}
  the version of the interface against the request:
    {request: modern ^mpich@3, fails: [needs mpi@4], try: modern ^mpich@4}
  a narrower provides overrides the general one: {request: viewer, gives: [pillow@8.3]}
  a virtual as a root: {request: mpi, gives: [openmpi]}
  a provider that is linked anyway provides: {request: loyal, lacks: [openmpi]}
  a provider among the roots provides: {request: app mpich, lacks: [openmpi]}
  conditions see through a virtual: {request: picky, gives: [openmpi@4.1, zlib]}
  conditions that do not hold: {request: picky ^mpich, lacks: [zlib]}
  a requirement on the virtual:
    {request: app, packages: {mpi: {require: mpich@3}}, gives: [mpich@3.0]}
  provided together: {request: "numeric ^[virtuals=blas] openblas", lacks: [netlib, blis]}
  provided together by an install:
    {request: numeric ^blis, installed: [openblas], gives: [netlib], lacks: [openblas]}
  provided apart: {request: numeric ^blis, gives: [netlib], lacks: [openblas]}
  together and apart at once:
    request: "numeric ^[virtuals=blas] blis ^[virtuals=lapack] openblas"
    fails: [provides blas and lapack only together]
  two providers: {request: app ^openmpi ^mpich, fails: ["provider of mpi, and a graph has one"]}
  a provider that only a tool would link:
    {request: wedded ^mpich, fails: [conflicts with ^mpich], try: wedded}
  what cannot be a dependency:
    {request: zlib ^openmpi, fails: [zlib cannot depend on openmpi], try: zlib}
  what a variant would allow:
    {request: app~mpi ^openmpi, fails: [depends on mpi only when +mpi], try: app+mpi ^openmpi}
  the variant is turned on if it is free: {request: solver ^mpich, gives: [solver+mpi]}
  a misspelt name: {request: opnmpi, fails: [did you mean openmpi]}
  no provider of that: {request: "app ^[virtuals=blas] mpich", fails: [mpich does not provide blas]}
  a required provider that has no recipe:
    request: app+mpi
    packages: {mpi: {require: othermpi}}
    fails: ["is required to be othermpi, which has no recipe here"]
