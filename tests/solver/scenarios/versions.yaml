recipes:
  app: |
    version("2.0")
    version("1.0")
    depends_on("lib@:1", when="@2")
    depends_on("lib", when="@1")
  lib: |
    version("develop")
    version("3.0rc1")
    version("2.10")
    version("2.9")
    version("1.5")
    version("0.9", deprecated=True)
  steady: |
    version("2.0")
    version("1.0", preferred=True)
  relic: depends_on("lib@0.9")
  torn: |
    version("2.0")
    version("1.0")
    depends_on("lib@0.9", when="@2")
  hopeful: depends_on("lib@7:8")
cases:
  the newest release wins over branches and candidates: {request: lib, gives: [lib@2.10]}
  a branch is there for the asking: {request: lib@develop, gives: [lib@develop]}
  preferred wins over newer: {request: steady, gives: [steady@1.0]}
  the site's wish wins over preferred:
    {request: steady, packages: {steady: {version: ["2.0"]}}, gives: [steady@2.0]}
  the root's version counts before others: {request: app, gives: [app@2.0 ^lib@1.5]}
  a dependency's version can move the root: {request: app ^lib@2, gives: [app@1.0 ^lib@2.10]}
  a union: {request: "lib@1.5,2.9", gives: [lib@2.9]}
  a deprecated version that is named is built: {request: lib@0.9, gives: [lib@0.9]}
  a deprecated version is otherwise refused:
    {request: relic, fails: [deprecated version (0.9)], try: --deprecated relic}
  a deprecated version is the last resort even if allowed:
    {request: torn, deprecated: true, gives: [torn@1.0]}
  an unknown version: {request: lib@99, fails: [lib has no version 99, "3.0rc1"]}
  a recipe asks for an unknown version: {request: hopeful, fails: [no such version]}
  a clash is told with a version that works:
    request: app@2 ^lib@2
    fails: ["app@2 needs lib@:1", "app/package.py:5"]
    try: app@2 ^lib@1
