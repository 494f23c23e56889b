# Examples of compute nodes; try one with `hpcpkg --machine example-a100 spec ...`.
# For a real profile, run `hpcpkg machine detect NAME` on a compute node. It also gives `os`,
# `glibc` and `fabric`. These examples take those from the node that hpcpkg runs on.
machines:
  example-v100-power9:
    description: POWER9 with V100
    target: power9le
    cuda_arch: [70]
    cuda_driver: 535.104.05
  example-a100:
    description: EPYC Milan with A100
    target: zen3
    cuda_arch: [80]
    cuda_driver: 550.54.15
  example-h100:
    description: Sapphire Rapids with H100
    target: sapphirerapids
    cuda_arch: [90]
    cuda_driver: 570.124.06
  example-gh200:
    description: Grace Hopper
    target: neoverse_v2
    cuda_arch: [90]
    cuda_driver: 580.65.06
  example-mi250x:
    description: EPYC Trento with MI250X
    target: zen3
    amdgpu_target: [gfx90a]
