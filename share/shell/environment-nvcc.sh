#!/bin/sh
# Stands for nvcc in an hpcpkg environment, and adds its GPUs, compiler, headers and libraries.
# hpcpkg writes this file again at each install.

_has_arch= _has_host=${NVCC_CCBIN-} _one_arch= _previous=
_scan() {
    for _word do
        case $_previous in
            -X* | --*-options) _previous=; continue ;;
            -optf | --options-file) _word=-optf=$_word ;;
        esac
        _previous=$_word
        case ${_word%%=*} in
            -arch | --gpu-architecture | -code | --gpu-code | -gencode | --generate-code)
                _has_arch=yes ;;
            -ccbin | --compiler-bindir) _has_host=yes ;;
            -ptx | --ptx | -cubin | --cubin | -dlto | --dlink-time-opt | -ltoir | --ltoir | \
                -optix-ir | --optix-ir) _one_arch=yes ;;
            -optf | --options-file)
                [ -f "${_word#*=}" ] || continue
                grep -qsE -e '(^|[[:space:]])(-arch|--gpu-arch|-gencode|--generate-code)' \
                    "${_word#*=}" && _has_arch=yes
                grep -qsE -e '(^|[[:space:]])(-ccbin|--compiler-bindir)' \
                    "${_word#*=}" && _has_host=yes ;;
        esac
    done
}
set -f
_scan ${NVCC_PREPEND_FLAGS-} "$@" ${NVCC_APPEND_FLAGS-}

if [ -z "$_has_arch" ]; then
    if [ "$_one_arch" ]; then set -- @oldest_arch "$@"; else set -- @archs "$@"; fi
fi
# The environment's host compiler is a wrapper too, and adds the run paths.
[ "$_has_host" ] || exec @nvcc -ccbin @host "$@" @includes @library_folders
exec @nvcc "$@" @includes @library_folders @run_path
