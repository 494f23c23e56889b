#!/bin/sh
# Stands for a compiler in an hpcpkg environment, and adds its headers, libraries and run paths.
# hpcpkg writes this file again at each install.

@environment
# A compiler without a path is the next one on PATH, and a compiler may run another by name.
_rest=$PATH: _path=
while [ "$_rest" ]; do
    [ "${_rest%%:*}" -ef @folder ] || _path=$_path${_rest%%:*}:
    _rest=${_rest#*:}
done
PATH=${_path%:}

_compiler=@compiler
case $_compiler in /*) [ -x "$_compiler" ] || {
    echo "warning: this node lacks $_compiler, so ${0##*/} is taken from PATH" >&2
    _compiler=${0##*/}
} ;; esac

_links=yes _has_input= _is_static= _has_system_folder= _wants_runpath= _has_mpi= _previous=
for _word do
    case $_previous in
        -o | -[DUILB] | -M[FTQ] | -i* | -X*) _previous=; continue ;;
        -x) _previous=; case $_word in *-header) _links= ;; esac; continue ;;
    esac
    case $_word in
        --version | -V | --help* | -dumpversion | -dumpfullversion | -dumpmachine | -dumpspecs)
            exec "$_compiler" "$@" ;;
        -c | -S | -E | -M | -MM | -fsyntax-only | -x*-header) _links= ;;
        -static | -static-pie | -r) _is_static=yes ;;
        -L/usr/lib* | -L/lib*) _has_system_folder=yes ;;
        -Wl,*--enable-new-dtags*) _wants_runpath=yes ;;
        -lmpi* | */libmpi*.so*) _has_mpi=yes _has_input=yes ;;
        - | -l*) _has_input=yes ;;
        -* | *.h | *.hh | *.hpp | *.hxx) ;;
        *) _has_input=yes ;;
    esac
    case $_word in -i*/* | -ipo* | -i[0-9]*) _previous= ;; *) _previous=$_word ;; esac
done
# With nothing to link, an option for the linker would count as an input.
[ "$_links" ] && [ "$_has_input" ] || exec "$_compiler" @flags "$@" @includes

# Python and MPI name the system's folders, which would hide the environment's libraries.
_last=
[ "$_has_system_folder" ] && for _word do
    shift
    case $_word in
        -L/usr/lib | -L/usr/lib64 | -L/lib | -L/lib64) _last="$_last $_word" ;;
        -L/usr/lib/@multiarch | -L/lib/@multiarch) _last="$_last $_word" ;;
        *) set -- "$@" "$_word" ;;
    esac
done
set -- @flags @link_flags "$@" @includes @library_folders $_last
[ "$_is_static" ] && exec "$_compiler" "$@"

# An RPATH, unlike a RUNPATH, wins over LD_LIBRARY_PATH and reaches indirect libraries. The user may
# ask for a RUNPATH, but an MPI's compilers do so unasked.
[ "$_wants_runpath" ] && [ -z "$_has_mpi" ] || set -- "$@" -Wl,--disable-new-dtags
# As one word, the list is never dropped for repeating a folder that CMake removes on installing.
exec "$_compiler" "$@" @run_path
