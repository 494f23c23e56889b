recipes:
  cuda: |
    version("13.0.0")
    version("12.8.1")
    version("12.2.0")
  gcc: |
    # no versions
    tags = ("compiler",)
    provides("c", "cxx")
  app: |
    # cuda
    depends_on("glue")
    depends_on("profiler", type="build")
  glue: depends_on("nccl+cuda")
  nccl: "# cuda"
  profiler: "# cuda"
  kernels: |
    # cuda
    depends_on("tables", when="cuda_arch=86")
  tables: ""
  tuned: depends_on("kernels+cuda cuda_arch=86")
packages:
  gcc:
    externals:
    - {spec: gcc@13.2.0, prefix: /usr, extra_attributes: {compilers: {c: /usr/cc, cxx: /usr/c++}}}
cases:
  the root's GPU reaches what it links:
    request: app+cuda cuda_arch=70
    gives: ["nccl cuda_arch:=70", cuda@12.8.1, profiler~cuda]
  an install for another GPU is not reused:
    {request: app+cuda cuda_arch=80, installed: [nccl+cuda cuda_arch=90], lacks: [nccl cuda_arch=90]}
  the machine's GPU is the default:
    {request: app+cuda, host: {cuda_arch: ["90"]}, gives: [app cuda_arch=90, nccl cuda_arch=90]}
  and rules out other installs:
    request: nccl+cuda
    installed: [nccl+cuda cuda_arch=70]
    host: {cuda_arch: ["90"]}
    gives: [nccl cuda_arch=90]
  the request wins over the machine:
    {request: app+cuda cuda_arch=70, host: {cuda_arch: ["90"]}, lacks: [nccl cuda_arch=90]}
  no GPU is known: {request: nccl+cuda, fails: [V100], try: nccl+cuda cuda_arch=80}
  a toolkit that dropped the GPU:
    request: app+cuda cuda_arch=70 ^cuda@13
    fails: [you asked for cuda_arch=70 and cuda@13, "needs cuda@9.0:12.9: CUDA 13 dropped Volta"]
    omits: [glue]
    try: app+cuda cuda_arch=70 ^cuda@12
  a compiler that is too new for the toolkit:
    {request: nccl+cuda cuda_arch=70 ^cuda@12.2, fails: [nvcc], try: nccl+cuda cuda_arch=70 ^cuda@12.8}
  the driver bounds the toolkit:
    {request: nccl+cuda cuda_arch=80, host: {cuda_driver: "535.104.05"}, gives: [cuda@12.8.1]}
  a GPU that only a recipe names: {request: tuned, gives: [kernels cuda_arch=86, tables]}
  an unknown GPU: {request: nccl+cuda cuda_arch=71, fails: [did you mean 70 or 72]}
