recipes:
  gcc: |
    tags = ("compiler",)
    version("14.2.0")
    version("13.3.0")
    variant("cxx", default=True)
    provides("c")
    provides("cxx", when="+cxx")
    provides("fortran")
    depends_on("c", type="build")
    depends_on("gmp")
  llvm: |
    tags = ("compiler",)
    version("17.0.6")
    provides("c")
    provides("cxx")
    provides("fortran")
  gmp: depends_on("c", type="build")
  app: |
    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("lib")
  lib: |
    depends_on("c", type="build")
    depends_on("fortran", type="build")
  script: depends_on("lib")
  fussy: |
    depends_on("c", type="build")
    depends_on("cxx", type="build")
    conflicts("%cxx=gcc@9:", msg="too new")
  boost: depends_on("cxx", type="build")
  featured: |
    variant("bignum", default=True)
    depends_on("c", type="build")
    depends_on("gmp", when="+bignum")
  game: |
    depends_on("cxx", type="build")
    depends_on("boost")
  model: |
    depends_on("fortran", type="build")
    depends_on("lib")
  modern: |
    depends_on("cxx", type="build")
    conflicts("%gcc@:12", msg="it needs C++23")
    conflicts("%llvm")
  vector: |
    version("2.0")
    version("1.0")
    depends_on("c", type="build")
    conflicts("target=:haswell", when="@2")
packages:
  gcc:
    externals:
    - spec: gcc@12.2.0
      prefix: /usr
      extra_attributes: {compilers: {c: /usr/bin/gcc, cxx: /usr/bin/g++, fortran: /usr/bin/gfortran}}
    - spec: gcc@8.5.0
      prefix: /old
      extra_attributes: {compilers: {c: /old/gcc, cxx: /old/g++, fortran: /old/gfortran}}
  llvm:
    externals:
    - spec: llvm@15.0.7
      prefix: /usr
      extra_attributes: {compilers: {c: /usr/bin/clang, cxx: /usr/bin/clang++}}
cases:
  the newest of the first kind:
    {request: app, gives: ["app target=zen3 %c,cxx=gcc@12"], lacks: [llvm], builds: [app, lib]}
  one compiler throughout: {request: app %gcc@8, gives: ["lib %c,fortran=gcc@8"], lacks: [gcc@12]}
  a mixed toolchain, as this clang has no Fortran:
    {request: app %clang, gives: ["app %c,cxx=llvm@15", lib %c=llvm %fortran=gcc@12]}
  a compiler for one node: {request: app %gcc@12 ^lib %gcc@8, gives: [app %gcc@12, lib %gcc@8]}
  the site's order:
    {request: app, packages: {all: {providers: {c: [llvm]}}}, gives: ["app %c,cxx=llvm"]}
  a requirement for all spares what compiles nothing:
    {request: script, packages: {all: {require: "%llvm"}}, gives: [lib %c=llvm %fortran=gcc]}
  an old compiler lowers the target: {request: gmp %gcc@8, gives: [gmp target=zen]}
  unless the target is asked for:
    {request: gmp target=zen3 %gcc@8, fails: [gcc is too old for target=zen3]}
  the root's target is everyone's: {request: app target=x86_64_v3, gives: [lib target=x86_64_v3]}
  the site's target:
    {request: app, packages: {all: {target: [x86_64_v2]}}, gives: [lib target=x86_64_v2]}
  a condition on the target: {request: vector, host: {target: haswell}, gives: [vector@1.0]}
  another family: {request: gmp target=power9le, fails: [does not run on zen3]}
  a misspelt target: {request: gmp target=zenn3, fails: [did you mean zen3]}
  a compiler that is named is built, with one that is there:
    {request: lib %gcc@13, gives: [gcc@13.3.0 %gcc@12, gmp %gcc@12], builds: [gcc, gmp, lib]}
  dependencies follow the root to a built compiler:
    {request: app %gcc@13, gives: ["app %c,cxx=gcc@13", "lib %c,fortran=gcc@13"], lacks: [llvm]}
  no compiler is built unasked:
    {request: modern, fails: [it needs C++23, built only if it is named], try: modern %gcc@14}
  an installed compiler is used:
    {request: modern, installed: [gcc@14], gives: [modern %gcc@14], builds: [modern]}
  what an older release compiled is reused:
    {request: game, installed: [boost %gcc@8], gives: [game %gcc@12], builds: [game]}
  what a newer release compiled is not:
    {request: game %gcc@8, installed: [boost %gcc@12], builds: [boost, game]}
  nor can it be asked for:
    {request: game %gcc@8 ^boost %gcc@12, fails: [its runtime libraries are too old]}
  Fortran modules come from one kind of compiler:
    {request: model %llvm@17, installed: [lib], gives: [lib %fortran=llvm@17]}
  a named compiler is not swapped for one language:
    {request: fussy %gcc@12, fails: [too new], try: fussy %gcc@8}
  nor is it built without the language: {request: fussy %gcc@13, fails: [too new]}
  unless the request says so:
    {request: fussy %gcc@12 %cxx=llvm, gives: [fussy %c=gcc@12 %cxx=llvm]}
  a language that the package does not use:
    request: "gmp %c,cxx=gcc"
    fails: [gmp has no direct dependency on cxx]
    omits: [provider of c]
  a preferred compiler that is installed:
    {request: featured, packages: {c: {prefer: [gcc@8]}}, gives: [featured %gcc@8, gmp %gcc@8]}
  one that is not installed costs no feature:
    {request: featured, packages: {c: {prefer: [gcc@14]}}, gives: [featured+bignum %gcc@12]}
  nor does it under all:
    {request: featured, packages: {all: {prefer: ["%gcc@14"]}}, gives: [featured+bignum %gcc@12]}
