recipes:
  gcc: |
    tags = ("compiler",)
    version("14.2.0")
    version("13.3.0")
    version("9.5.0")
    variant("fortran", default=True)
    variant("binutils", default=True)
    provides("c")
    provides("fortran", when="+fortran")
    depends_on("c", type="build")
    depends_on("texinfo", type="build")
    depends_on("zstd", when="@10:")
    depends_on("zlib-api")
    depends_on("binutils", type=("link", "run"), when="+binutils")
  llvm: |
    tags = ("compiler",)
    version("19.1.0")
    provides("c")
    depends_on("c", type="build")
    depends_on("zstd")
  zstd: |
    version("1.5.7")
    version("1.5.0")
    depends_on("c", type="build")
  zlib: |
    provides("zlib-api")
    depends_on("c", type="build")
  zlib-ng: |
    provides("zlib-api")
    depends_on("c", type="build")
  binutils: depends_on("c", type="build")
  ncurses: depends_on("c", type="build")
  texinfo: depends_on("ncurses")
  tcl: |
    depends_on("c", type="build")
    depends_on("zlib-api")
  plugin: |
    depends_on("gcc@14")
    depends_on("zstd")
  driver: |
    depends_on("c", type=("build", "run"))
    depends_on("zstd")
  data: depends_on("zstd")
  text: ""
packages:
  gcc:
    externals:
    - spec: gcc@12.2.0
      prefix: /usr
      extra_attributes: {compilers: {c: /usr/bin/gcc, fortran: /usr/bin/gfortran}}
cases:
  a compiler builds a library that it links:
    request: zstd %gcc@14
    gives: [zstd %gcc@14, zstd %gcc@12, gcc@14.2.0 %gcc@12]
    builds: [binutils, gcc, ncurses, texinfo, zlib, zstd, zstd]
  and one that its build tools link:
    {request: ncurses %gcc@14, gives: [ncurses %gcc@14, ncurses %gcc@12]}
  it loses no variant for that:
    {request: binutils %gcc@14, gives: [gcc@14+binutils, binutils %gcc@14]}
  nor its version: {request: "zstd %gcc@:9,14", gives: [gcc@14], lacks: [gcc@9]}
  it keeps its own provider:
    {request: tcl ^zlib-ng %gcc@14, gives: [zlib-ng %gcc@14, gcc@14 ^zlib, tcl ^zlib-ng]}
  and its own versions: {request: data ^zstd@1.5.0 %gcc@14, gives: [gcc@14 ^zstd@1.5.7]}
  what it is made from is reused where that will do:
    {request: tcl %gcc@14, gives: [tcl %gcc@14, zlib %gcc@12], lacks: [zlib %gcc@14]}
  an installed one is not built again:
    {request: zstd@1.5.0 %gcc@14, installed: [gcc@14], builds: [zstd]}
  a root is the compiler:
    request: gcc@14~fortran zstd %gcc@14
    gives: [zstd %gcc@14~fortran]
    lacks: [gcc@14+fortran]
  nothing is left to build the second time:
    {request: gcc@14 zstd %gcc@14, installed: [gcc@14 zstd %gcc@14], builds: []}
  a root that compiles nothing shares its libraries:
    {request: gcc@14 zstd@1.5.0, installed: [gcc@14], gives: [gcc@14 ^zstd@1.5.0]}
  a request still reaches what the compiler links:
    {request: tcl %gcc@14 ^zstd@1.5.0, gives: [gcc@14 ^zstd@1.5.0]}
  a package that links the compiler has its libraries:
    {request: plugin ^zstd@1.5.0, installed: [gcc@14], gives: [gcc@14 ^zstd@1.5.0]}
  and so has one that runs it:
    {request: driver %gcc@14 ^zstd@1.5.0, gives: [gcc@14 ^zstd@1.5.0], lacks: [zstd@1.5.7]}
  one built compiler builds another:
    {request: llvm %gcc@14 zstd %llvm@19, gives: [zstd %llvm, llvm %gcc@14], lacks: [llvm %gcc@12]}
  a compiler builds itself: {request: gcc@14 %gcc@14, gives: [gcc@14 %gcc@14, gcc@14 %gcc@12]}
  the target of the roots is the compiler's too:
    {request: zstd target=x86_64_v3 %gcc@14, gives: [gcc@14 target=x86_64_v3]}
  required of all:
    request: gcc@14 tcl zstd
    packages: {all: {require: "%gcc@14"}}
    gives: [tcl %gcc@14, zlib %gcc@14, zstd %gcc@14, gcc@14 %gcc@12]
    lacks: [gcc %gcc@14]
  the rest of that requirement holds for the compiler:
    request: zstd
    packages: {all: {require: "target=x86_64_v2 %gcc@14"}}
    gives: [zstd target=x86_64_v2 %gcc@14, gcc@14 target=x86_64_v2]
  required of a language:
    {request: tcl, packages: {c: {require: gcc@14}}, gives: [tcl %gcc@14, zlib %gcc@14]}
  required of the compiler:
    request: zstd
    packages:
      gcc:
        require: "@14 ~fortran"
        externals:
        - {spec: gcc@12.2.0, prefix: /usr, extra_attributes: {compilers: {c: /usr/bin/gcc}}}
    gives: [zstd %gcc@14~fortran]
  required of one package:
    {request: data, packages: {zstd: {require: "%gcc@14"}}, gives: [zstd %gcc@14, zstd %gcc@12]}
  a required compiler that is installed is kept:
    {request: gcc@14 zstd, installed: [gcc@14], packages: {c: {require: gcc@14}}, builds: [zstd]}
  and so is a preferred one:
    {request: gcc@14, installed: [gcc@14], packages: {all: {prefer: ["%gcc@14"]}}, builds: []}
  a root that is preferred compiles the others:
    request: gcc@14 tcl zstd
    packages: {all: {prefer: ["%gcc@14"]}}
    gives: [tcl %gcc@14, zlib %gcc@14, zstd %gcc@14, gcc@14+binutils %gcc@12]
    lacks: [gcc %gcc@14]
  also if it is preferred for a language:
    {request: gcc@14 tcl, packages: {c: {prefer: [gcc@14]}}, gives: [tcl %gcc@14]}
  or as a provider:
    {request: llvm tcl, packages: {all: {providers: {c: [llvm]}}}, gives: [tcl %llvm]}
  or in the old list of compilers:
    {request: gcc@14 tcl, packages: {all: {compiler: [gcc@14]}}, gives: [tcl %gcc@14]}
  but not if one that exists comes first:
    {request: gcc@14 tcl, packages: {all: {providers: {c: [gcc]}}}, gives: [tcl %gcc@12]}
  a preferred compiler loses no variant for being built with another:
    request: gcc@14
    packages: {all: {prefer: ["%gcc@14"]}}
    gives: [gcc@14+binutils %gcc@12]
    lacks: [gcc %gcc@14]
  another compiler is built with the required one:
    {request: llvm, packages: {c: {require: gcc@14}}, gives: [llvm %gcc@14]}
  a compiler is not built for what compiles nothing:
    {request: text, packages: {all: {require: "%gcc@14"}}, builds: [text]}
  nor for a package that is not in the graph:
    {request: tcl, packages: {zstd: {require: "%gcc@14"}}, builds: [tcl, zlib]}
  nor for a condition that does not hold:
    request: zstd
    packages: {zstd: {require: [{spec: "%gcc@14", when: "@:1.0"}]}}
    builds: [zstd]
  a compiler whose library the site has since ruled out is built again:
    request: ncurses %gcc@14
    installed: [gcc@14]
    packages: {zstd: {require: "@1.5.0"}}
    gives: [gcc@14 ^zstd@1.5.0]
    lacks: [zstd@1.5.7]
  a compiler that cannot be built says why:
    request: tcl %gcc@14
    packages: {texinfo: {buildable: false}}
    fails: [texinfo, is not to be built here]
