compilers:
- compiler:
    spec: clang@=15.0.7
    paths: {cc: /opt/llvm/bin/clang, cxx: /opt/llvm/bin/clang++, f77: null, fc: /usr/bin/gfortran}
    flags: {cflags: -O2}
    operating_system: rhel8
    target: x86_64
    modules: [llvm/15]
    environment:
      prepend_path: {PATH: $root/bin}
    extra_rpaths: [/opt/llvm/lib]
    implicit_rpaths: [/opt/llvm/lib64]
