recipes:
  app: |
    version("2.0")
    version("1.0")
    variant("gpu", default=False)
    variant("rdma", default=True, when="+gpu")
    variant("std", default="11", when="@1", values=("11", "14"))
    variant("std", default="17", when="@2", values=("14", "17", conditional("20", when="+gpu")))
    variant("libs", default="shared,static", values=("shared", "static"), multi=True)
    variant("net", values=any_combination_of("tcp", "verbs"))
    variant("io", values=disjoint_sets(("auto",), ("posix", "aio")).with_default("auto"))
    variant("label", default="plain", values=str)
    variant("debug", default=False)
    depends_on("lib")
    depends_on("tool", type="build")
  lib: |
    variant("debug", default=False)
    variant("unsafe", default=False, sticky=True)
    variant("libs", default="shared", values=("shared", "static"), multi=True)
    variant("net", values=any_combination_of("tcp", "verbs"))
  tool: variant("debug", default=False)
  archiver: depends_on("lib libs=static net=tcp")
  daring: depends_on("lib+unsafe")
  careless: |
    depends_on("lib")
    conflicts("^lib~unsafe", msg="it overflows")
  growing: |
    version("2.0")
    version("1.0")
    depends_on("lib")
    depends_on("lib+debug", when="@2")
  top: depends_on("growing")
  shifting: |
    version("2.0")
    version("1.0")
    variant("make", default="old", values=(conditional("old", when="@1"), "new"))
  above: depends_on("shifting")
  either: |
    variant("a", default=False)
    variant("b", default=False)
    requires("+a", "+b", policy="one_of")
  some: |
    variant("a", default=False)
    variant("b", default=True)
    variant("c", default=False)
    requires("+a", "+b", "+c", policy="any_of")
cases:
  any of is met by a default: {request: some, gives: [some~a+b~c]}
  the site's any of takes only the first:
    {request: app, packages: {app: {require: [{any_of: [+gpu, +debug]}]}}, gives: [app+gpu~debug]}
  defaults:
    request: app
    gives: ["app@2.0~gpu std=17 libs:=shared,static net:=none io:=auto label=plain"]
    lacks: [app rdma=*]
  a conditional variant appears: {request: app+gpu, gives: [app+rdma]}
  asking for it brings its condition: {request: app~rdma, gives: [app+gpu]}
  asking for it against its condition:
    {request: app+rdma~gpu, fails: [app's rdma exists only when +gpu], try: app~gpu}
  the definition follows the version: {request: app std=11, gives: [app@1.0]}
  a conditional value brings its condition: {request: app std=20, gives: [app+gpu]}
  a conditional value against its condition:
    {request: app~gpu std=20, fails: [can be 20 only when +gpu]}
  a default that does not apply holds no version back:
    {request: above, gives: [shifting@2.0 make=new]}
  given values replace the default: {request: app libs=static, gives: ["app libs:=static"]}
  given values replace none: {request: "app net=tcp,verbs", gives: ["app net:=tcp,verbs"]}
  a dependent adds to the default: {request: archiver, gives: ["lib libs:=shared,static net:=tcp"]}
  groups do not mix: {request: "app io=auto,aio", fails: [cannot be satisfied]}
  any text: {request: app label=fancy, gives: [app label=fancy]}
  the site's default:
    {request: app, packages: {all: {variants: +debug}}, gives: [app+debug, lib+debug, tool+debug]}
  propagation reaches what is linked, and no build tool:
    {request: app++debug, gives: [app+debug, lib+debug, tool~debug]}
  propagation against a request: {request: app++debug ^lib~debug, fails: [++debug]}
  a propagated typo: {request: app++debugg, fails: [did you mean debug]}
  flags: {request: app cflags=-O1, gives: [app cflags=-O1], lacks: [lib cflags=-O1]}
  propagated flags: {request: app cflags==-g, gives: [lib cflags=-g], lacks: [tool cflags=-g]}
  a dependent may move a sticky variant: {request: daring, gives: [lib+unsafe]}
  the solver may not: {request: careless, fails: [it overflows, stays false unless it is asked]}
  the request may: {request: careless ^lib+unsafe, gives: [lib+unsafe]}
  what a dependent asks for holds no version back: {request: top, gives: [growing@2.0, lib+debug]}
  one of takes the first: {request: either, gives: [either+a~b]}
  one of refuses two: {request: either+a+b, fails: [exactly one of +a or +b]}
  a misspelt variant: {request: app+gpuu, fails: ["did you mean +gpu?"]}
  a misspelt value: {request: app net=verb, fails: ["did you mean verbs?"]}
  two values for one: {request: "app std=14,17", fails: [takes one value]}
