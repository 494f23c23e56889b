recipes:
  cmake: |
    tags = ("build-tools",)
    version("4.0")
    version("3.0")
    depends_on("ssl")
  ssl: |
    version("3.0")
    version("1.1")
  old: depends_on("cmake@:3", type="build")
  new: |
    depends_on("cmake@4:", type="build")
    depends_on("old")
  easy: |
    depends_on("cmake", type="build")
    depends_on("old")
  script: depends_on("old")
  runner: depends_on("cmake@:3", type="run")
  clash: |
    depends_on("cmake@4:", type="run")
    depends_on("runner")
  bendable: |
    variant("runner", default=False)
    depends_on("cmake@4:", type="build")
    depends_on("runner", when="+runner")
  hidden: depends_on("clash", type="build")
  python: |
    tags = ("build-tools",)
    version("3.12")
    version("3.9")
  setuptools: extends("python@:3.9")
  module: |
    extends("python")
    depends_on("setuptools", type="build")
  egg: depends_on("hen")
  hen: |
    variant("egg", default=True)
    depends_on("egg", when="+egg", type="build")
cases:
  a tool appears twice if it must: {request: new, gives: [new %cmake@4, old %cmake@3]}
  and once if it can: {request: easy, builds: [cmake, easy, old, ssl]}
  a request reaches a tool further down: {request: script ^cmake@3, gives: [cmake@3.0]}
  but means the root's own, if it has one:
    {request: bendable ^cmake@3, fails: ["bendable needs cmake@4:"], try: bendable ^cmake@4}
  and what the tool links: {request: script ^ssl@1.1, gives: [ssl@1.1]}
  a tool that is run appears once: {request: clash, fails: ["cmake@4:", "cmake@:3"]}
  also below a build dependency: {request: hidden, fails: ["cmake@4:", "cmake@:3"]}
  extensions agree on what they extend: {request: module, lacks: [python@3.12]}
  a cycle is broken: {request: egg, gives: [hen~egg]}
  a cycle that is asked for: {request: egg ^hen+egg, fails: [egg needs hen, hen+egg needs egg]}
  a tool that nothing needs: {request: ssl ^cmake, fails: [ssl cannot depend on cmake], try: ssl}
  a tool that is not direct:
    {request: script %cmake, fails: [script has no direct dependency on cmake], try: script}
