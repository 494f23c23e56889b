recipes:
  app: |
    depends_on("lib")
  old-app: |
    depends_on("lib@:1.4")
  lib: |
    version("2.0")
    version("1.6")
    version("1.4", preferred=True)
    version("1.2")
    faulty("@:1.4", msg="the maximum is wrong")
cases:
  a faulty version is not chosen, though it is preferred: {request: app, gives: [lib@2.0]}
  nor from a range that has a sound one: {request: app ^lib@1, gives: [lib@1.6]}
  nor because the site likes it:
    {request: app, packages: {lib: {version: ["1.4"]}}, gives: [lib@2.0]}
  a request may name it: {request: app ^lib@1.4, gives: [lib@1.4]}
  and so may a requirement of the site's:
    {request: app, packages: {lib: {require: "@1.2"}}, gives: [lib@1.2]}
  and a declared external:
    request: app
    packages: {lib: {externals: [{spec: lib@1.3, prefix: /opt/lib}]}}
    gives: [lib@1.3]
  and a lockfile: {request: app, pinned: app ^lib@1.4, gives: [lib@1.4], builds: []}
  a recipe may not:
    request: old-app
    fails: ["lib would have to be @:1.4, which is faulty: the maximum is wrong"]
  an install of it is not reused, nor what links it:
    {request: app, installed: [app ^lib@1.4], gives: [lib@2.0], builds: [app, lib]}
  unless it is named again: {request: app ^lib@1.4, installed: [app ^lib@1.4], builds: []}
