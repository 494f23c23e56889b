#!/bin/sh
# Called in place of a compiler during one build. hpcpkg fills in the names after an at sign.

# A compiler may run another by name, as Clang runs gcc for Fortran. That must bypass the wrappers.
path=:$PATH:
while case $path in *:@folder:*) true ;; *) false ;; esac; do
    path=${path%%:@folder:*}:${path#*:@folder:}
done
path=${path#:}
PATH=${path%:}

# SCons and others drop the build's variables, and a confined compiler cannot write in /tmp.
[ "$TMPDIR" ] || export TMPDIR=@temporary

# A recipe format may change these two, and the arguments.
compiler=@compiler with_includes=yes
[ -f @hook ] && . @hook

[ $# = 0 ] || [ "$*" = -v ] && exec "$compiler" "$@"

# Whether one of the folders in a list such as "-rpath,A:B" is the system's, in any spelling.
# An external's folders count as the system's if they hold a copy of a library of the graph.
has_system_folder() {
    rest=$1,
    while [ "$rest" ]; do
        folder=${rest%%[,:=]*} rest=${rest#*[,:=]}
        for system in @system_folders; do
            [ "${folder#-[LR]}" -ef "$system" ] && return
        done
    done
    return 1
}

is_system_include() {
    for system in @system_includes; do
        [ "$1" -ef "$system" ] && return
    done
    return 1
}

# A response file that needs no quotes, and fits a command line, is read for the flags in it.
case " $*" in *" @"*)
    previous=
    set -f
    for word do
        shift
        if [ "${word#@}" != "$word" ] && [ "$previous" != -Xlinker ] && [ -f "${word#@}" ] &&
            grep -qE -e '-L|-rpath|-Werror|-I */usr|new-dtags' "${word#@}" &&
            ! grep -q "[\"'\\]" "${word#@}" && [ "$(wc -c < "${word#@}")" -lt 100000 ]; then
            set -- "$@" $(tr '\r' ' ' < "${word#@}")
        else
            set -- "$@" "$word"
        fi
        previous=$word
    done
    set +f ;;
esac

linking=yes keep_werror=@keep_werror filter= reorder= uses_fortran= hides_native= previous=
for word do
    case $previous in
        -L | --library-directory | -Xlinker)
            has_system_folder "$word" && reorder=yes
            # The linker's -E and -S are not the compiler's.
            case $word in -[ESM] | -V) previous=; continue ;; esac ;;
    esac
    case $word in
        -c | -S | -E | -M | -MM | -fsyntax-only | c-header | c++-header) linking= ;;
        --version | -V | --help | -dumpversion | -dumpfullversion | -dumpmachine | -print-*)
            exec "$compiler" "$@" ;;
        -m*=native* | -xHost | -xhost | -tp=native | -tp=host | -Werror*) filter=yes ;;
        --enable-new-dtags | -Wl,*--enable-new-dtags*)
            filter=yes; has_system_folder "$word" && reorder=yes ;;
        @?*) grep -qs -e =native "${word#?}" && hides_native=yes ;;
        -L* | -Wl,* | --library-directory=*) has_system_folder "$word" && reorder=yes ;;
        # A probe of the compiler would give another answer without its -Werror.
        - | /dev/null | conftest.* | */conftest.* | *cmTC_* | */meson-private/*) keep_werror=all ;;
        -lgfortran | *libgfortran.* | -lifcore* | -lnvf | -lflang* | -lFortran*) uses_fortran=yes ;;
    esac
    case $word in @include_words) is_system_include "${word#-I}" && filter=yes ;; esac
    previous=$word
done

late_includes= previous=
[ "$filter" ] && for word do
    shift
    if [ "$previous" = -I ]; then
        if is_system_include "$word"; then word=-I$word; else set -- "$@" -I; fi
    fi
    case $previous/$word in
        -Xpreprocessor/-I* | -Xclang/-I*) previous=; set -- "$@" "$word"; continue ;;
    esac
    previous=$word
    case $word in
        -I) continue ;;
        -m*=native* | -xHost | -xhost | -tp=native | -tp=host) continue ;;
        # These test whether a feature exists, and no newer compiler makes them stricter.
        -Werror=implicit-function* | -Werror=unknown-*) ;;
        -Werror) [ $keep_werror = all ] || word=-Wno-error ;;
        -Werror=*) [ $keep_werror = none ] && word=-Wno-error=${word#*=} ;;
        # A C compiler searches these last by itself, and a Fortran compiler does not.
        -I/*) is_system_include "${word#-I}" && late_includes="$late_includes $word" && continue ;;
        --enable-new-dtags | -Wl,*--enable-new-dtags*)
            word=${word%%--enable-new-*}--disable-new-${word#*--enable-new-} ;;
    esac
    set -- "$@" "$word"
done
# The last -march counts.
[ "$hides_native" ] && set -- "$@" @target
[ "$linking" ] || exec @launcher"$compiler" @flags "$@" \
    ${with_includes:+@includes} $late_includes

# Searched early, the system's folders would hide the graph's libraries, so they go last.
last=
if [ "$reorder" ]; then
    # First, one word for each folder and each option of the linker.
    previous=
    for word do
        shift
        case $previous/$word in
            -L/* | --library-directory/*) set -- "$@" "-L$word" ;;
            /--library-directory=*) set -- "$@" "-L${word#*=}" ;;
            -Xlinker/*,*) set -- "$@" -Xlinker "$word" ;;
            -Xlinker/*) set -- "$@" "-Wl,$word" ;;
            /-L | /--library-directory | /-Xlinker) previous=$word; continue ;;
            /-Wl,*)
                rest=${word#-Wl,},
                while [ "$rest" ]; do
                    set -- "$@" "-Wl,${rest%%,*}"
                    rest=${rest#*,}
                done ;;
            *) set -- "$@" "$word" ;;
        esac
        previous=
    done
    for word do
        shift
        case $previous/$word in
            /-Wl,-rpath | /-Wl,--rpath | /-Wl,-R | /-Wl,-L) previous=$word; continue ;;
            -*/-Wl,*) word=$previous,${word#-Wl,} ;;
            -*/*) set -- "$@" "$previous" ;;
        esac
        previous=
        case $word in
            *[\ \*\?\[]*) ;;
            -L* | -Wl,-[LR]* | -Wl,-rpath[,=]* | -Wl,--rpath[,=]*)
                if has_system_folder "$word"; then
                    # CMake must find a list as it gave it, so the prefix's part is only repeated.
                    last="$last $word" rest=${word##*[,=]}:
                    while [ "$rest" ]; do
                        folder=${rest%%:*} rest=${rest#*:}
                        case $folder in @prefix/* | \$ORIGIN*) set -- "$@" "-Wl,-rpath,$folder" ;; esac
                    done
                    continue
                fi ;;
        esac
        set -- "$@" "$word"
    done
fi

[ "$uses_fortran" ] && set -- "$@" @fortran_runtime
exec "$compiler" @flags @link_flags "$@" ${with_includes:+@includes} $late_includes \
    @library_folders @run_paths $last @libraries
