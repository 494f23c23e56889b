# The defaults. Change them in /etc/hpcpkg/ or $HPCPKG_ROOT/config/, or with `hpcpkg config add`.
# docs/reference/configuration.md describes every key, and the variables that paths may hold.
config:
  install_tree: $root/store

  # Where packages are built. The first usable folder is taken.
  build_stage:
  - $tempdir/hpcpkg-$user-$root_id
  - $root/stage

  # Where a source may come from, in order. HPCPKG_SOURCES overrides this.
  sources: [cache, mirror, upstream, index]

  # Seconds to wait for a connection, or for a stalled download.
  connect_timeout: 30

  # 0 takes as many jobs as the CPU affinity, the memory and the cgroup's limits allow.
  build_jobs: 0

  ccache: false
  locks: flock
  solve_time_limit: 300
  solve_cache: true
  lazy_expansion: true

  # Whether the host's compilers and build tools are looked for on first use.
  find_tools: true

  # Whether the site's MPI, CUDA, NCCL, cuDNN and fabric libraries are looked for with them.
  find_stack: true

  # The profile in machines.yaml to build for; `local` is the node that hpcpkg runs on.
  machine: local

  # Libraries that a package may link although no package in its graph has them.
  host_libraries:
  # The C library
  - ld-linux*.so*
  - ld64.so*
  - ld-musl-*.so*
  - linux-vdso*.so*
  - libc.so*
  - libm.so*
  - libmvec.so*
  - libdl.so*
  - libpthread.so*
  - librt.so*
  - libutil.so*
  - libresolv.so*
  - libanl.so*
  - libnsl.so*
  - libcrypt.so*
  # The compilers' run-time libraries
  - libgcc_s.so*
  - libstdc++.so*
  - libgfortran.so*
  - libquadmath.so*
  - libgomp.so*
  - libatomic.so*
  - libomp.so*
  - libc++.so*
  - libc++abi.so*
  - lib*san.so*
  # ... of oneAPI
  - libimf.so*
  - libsvml.so*
  - libintlc.so*
  - libirng.so*
  - libifcore*.so*
  - libifport.so*
  - libiomp5.so*
  # ... of the NVIDIA HPC SDK
  - libnvc.so*
  - libnvf.so*
  - libnvomp.so*
  - libnvcpumath*.so*
  - libnvhpcatm.so*
  # ... of the Cray Compiling Environment
  - libcraymath.so*
  - libcraymp.so*
  - libcsup.so*
  - libmodules.so*
  - libf.so*
  - libfi.so*
  - libu.so*
  # The GPU driver
  - libcuda.so*
  - libnvidia-*.so*
  - libnvcuvid.so*
  - libgdrapi.so*
  # Network and shared-memory drivers
  - libibverbs.so*
  - libibumad.so*
  - librdmacm.so*
  - libmlx4.so*
  - libmlx5.so*
  - libefa.so*
  - libpsm2.so*
  - libcxi.so*
  - libxpmem.so*
  # Schedulers and their process managers
  - libslurm.so*
  - libpmi.so*
  - libpmi2.so*
  - libpals.so*
  - libmunge.so*
  - liblsf.so*
  - libbat.so*
  - libpbs.so*
  - libtorque.so*
  # Parallel file systems
  - liblustreapi.so*
  - libgpfs.so*
