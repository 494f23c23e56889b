recipes:
  trainer: |
    variant("cuda", default=False)
    variant("cuda_arch", values=any_combination_of("70", "80"), when="+cuda")
    default_variants("+cuda", when="host_gpu=nvidia")
    depends_on("mpi")
  table: depends_on("mpi")
  openmpi: |
    provides("mpi")
    variant("cuda", default=False)
    variant("fabrics", values=any_combination_of("ofi", "ucx"))
    default_variants("+cuda", under="+cuda")
    default_variants("fabrics=ofi", when="host_fabric=ofi")
    default_variants("fabrics=ucx", when="host_fabric=verbs")
cases:
  with no GPU and no fabric the defaults are the recipe's:
    {request: trainer, gives: [trainer~cuda, openmpi~cuda fabrics=none]}
  a GPU turns the root's variant on, and so that of its MPI:
    {request: trainer, host: {cuda_arch: ["80"]}, gives: [trainer+cuda cuda_arch=80, openmpi+cuda]}
  the request comes first:
    {request: trainer~cuda, host: {cuda_arch: ["80"]}, gives: [trainer~cuda, openmpi~cuda]}
  and so does the site:
    request: trainer
    host: {cuda_arch: ["80"]}
    packages: {all: {variants: ~cuda}}
    gives: [trainer~cuda, openmpi~cuda]
  a root that asks for CUDA: {request: trainer+cuda, gives: [openmpi+cuda]}
  or only for a variant that needs it: {request: trainer cuda_arch=70, gives: [openmpi+cuda]}
  or that the site requires to have it:
    {request: trainer, packages: {trainer: {require: +cuda}}, gives: [openmpi+cuda]}
  InfiniBand: {request: table, host: {fabrics: [verbs]}, gives: ["openmpi fabrics:=ucx"]}
  the first line that applies wins:
    {request: table, host: {fabrics: [slingshot, verbs]}, gives: ["openmpi fabrics:=ofi"]}
  a root that leaves the GPU idle is not reused:
    {request: trainer, installed: [trainer], host: {cuda_arch: ["80"]}, builds: [trainer, openmpi]}
  unless that is asked for:
    {request: trainer~cuda, installed: [trainer], host: {cuda_arch: ["80"]}, builds: []}
  nor is a dependency that leaves the fabric unused:
    {request: trainer, installed: [table], host: {fabrics: [verbs]}, builds: [trainer, openmpi]}
  but the root that has it keeps it:
    {request: table, installed: [table], host: {fabrics: [verbs]}, builds: []}
