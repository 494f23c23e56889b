recipes:
  app: |
    depends_on("mpi")
    depends_on("hwloc")
  needy: depends_on("openmpi@5:")
  hwloc: |
    version("2.9")
    version("2.4")
    variant("cuda", default=False)
  openmpi: |
    version("5.0")
    version("4.1")
    variant("cuda", default=False)
    provides("mpi")
    depends_on("hwloc")
  vendor-mpi: |
    # no versions
    buildable = False
    provides("mpi")
  orphan: depends_on("nowhere")
  patient: depends_on("broken")
  broken: raise ValueError("a slip")
packages:
  openmpi:
    externals:
    - {spec: openmpi@4.0.7, prefix: /opt/old}
    - {spec: openmpi@4.1.4+cuda, prefix: /opt/ompi}
cases:
  an external saves builds, with an undeclared version:
    {request: app, gives: [openmpi@4.1.4+cuda target=x86_64], builds: [app, hwloc]}
  open variants take their defaults: {request: openmpi~cuda, gives: [openmpi@4.0.7], builds: []}
  one that does not fit is passed over: {request: needy, builds: [hwloc, needy, openmpi]}
  each external is shown with what it misses:
    request: openmpi@4.1~cuda
    packages:
      openmpi:
        buildable: false
        externals:
        - {spec: openmpi@4.0.7, prefix: /opt/old}
        - {spec: openmpi@4.1.4+cuda, prefix: /opt/ompi}
    fails:
    - packages:openmpi:buildable
    - "at /opt/old is @4.0.7, not @4.1"
    - "at /opt/ompi is +cuda, not ~cuda"
  a ban on the virtual holds for its providers:
    {request: needy, packages: {mpi: {buildable: false}}, fails: [packages:mpi:buildable]}
  a vendor's package without an external:
    {request: app ^vendor-mpi, fails: [only from its vendor, declare one there]}
  a vendor's external:
    request: app ^vendor-mpi
    packages: {vendor-mpi: {externals: [{spec: vendor-mpi@8.1, prefix: /opt/cray}]}}
    builds: [app, hwloc]
  a requirement: {request: app, packages: {hwloc: {require: "@2.4+cuda"}}, gives: [hwloc@2.4+cuda]}
  a requirement against the command line:
    request: hwloc+cuda
    packages: {hwloc: {require: "~cuda"}}
    fails: ["packages.yaml:3, packages:hwloc:require"]
    try: hwloc~cuda
  alternatives are tried in order:
    {request: hwloc, packages: {hwloc: {require: [{any_of: ["@2.4", "@2.9"]}]}}, gives: [hwloc@2.4]}
  a requirement for all holds where the variant exists:
    {request: app, packages: {all: {require: +cuda}}, gives: [hwloc+cuda]}
  a preference: {request: hwloc, packages: {hwloc: {prefer: ["@2.4"]}}, gives: [hwloc@2.4]}
  a preference gives way:
    {request: hwloc@2.9, packages: {hwloc: {prefer: ["@2.4"]}}, gives: [hwloc@2.9]}
  a conflict: {request: hwloc, packages: {hwloc: {conflict: ["@2.9"]}}, gives: [hwloc@2.4]}
  a dependency without a recipe: {request: orphan, fails: [nowhere has no recipe]}
  a dependency with a broken recipe: {request: patient, fails: [cannot be read]}
  a required provider that only its vendor has:
    request: app
    packages: {all: {providers: {mpi: [vendor-mpi]}}, mpi: {require: vendor-mpi}}
    fails: [comes only from its vendor]
