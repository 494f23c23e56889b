#!/bin/sh
# Stands in for a compiler during one build. hpcpkg fills in the names after an at sign.
[ $# = 0 ] || [ "$*" = -v ] && exec @compiler "$@"

# Whether one of the folders in a list such as "-rpath,A:B" is the system's, in any spelling.
is_system() {
    rest=$1,
    while [ "$rest" ]; do
        folder=${rest%%[,:=]*} rest=${rest#*[,:=]}
        for system in @system_folders; do
            [ "${folder#-L}" -ef "$system" ] && return
        done
    done
    return 1
}

linking=yes keep_werror=@keep_werror rewrite= uses_fortran=
for word do
    case $word in
        -c | -S | -E | -M | -MM | -fsyntax-only | c-header | c++-header) linking= ;;
        --version | -V | --help | -dumpversion | -dumpfullversion | -dumpmachine | -print-*)
            exec @compiler "$@" ;;
        -m*=native* | -xHost | -xhost | -tp=native | -tp=host | -Werror*) rewrite=yes ;;
        -L | -Xlinker) rewrite=yes ;;
        -L* | -Wl,*) is_system "$word" && rewrite=yes ;;
        # A probe of configure, CMake or Meson would give another answer without its -Werror.
        conftest.* | */conftest.* | *cmTC_* | */meson-private/*) keep_werror=all ;;
        -lgfortran | *libgfortran.* | -lifcore* | -lnvf | -lflang* | -lFortran*) uses_fortran=yes ;;
    esac
done

# Searched early, the system's folders would hide the graph's libraries, so they go last.
last= held=
[ "$rewrite" ] && for word do
    shift
    case $held/$word in
        /-L | /-Wl,-rpath | /-Wl,--rpath | /-Wl,-R | /-Wl,-L | /-Xlinker)
            held=$word
            continue ;;
        -Xlinker/-rpath | -Xlinker/--rpath | -Xlinker/-L | -Xlinker\ -*/-Xlinker)
            case $held in *\ -Xlinker) ;; *) held="$held $word"; continue ;; esac ;;
        /-m*=native* | /-xHost | /-xhost | /-tp=native | /-tp=host) continue ;;
        /-Werror | /-Werror-implicit*) [ $keep_werror = all ] || word=-Wno-error ;;
        /-Werror=*) [ $keep_werror = none ] && word=-Wno-error=${word#*=} ;;
    esac
    case $held/$word in
        */*[\ \*\?\[]*) set -- "$@" $held "$word" ;;
        -*/* | /-L* | /-Wl,-rpath[,=]* | /-Wl,--rpath[,=]* | /-Wl,-[LR]*)
            if is_system "$word"; then last="$last $held $word"; else set -- "$@" $held "$word"; fi ;;
        *) set -- "$@" "$word" ;;
    esac
    held=
done

[ "$linking" ] || exec @launcher@compiler @flags "$@" $held @includes
[ "$uses_fortran" ] && set -- "$@" @fortran_runtime
exec @compiler @flags @link_flags "$@" $held @includes @library_folders @run_paths $last @libraries
