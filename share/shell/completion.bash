_hpcpkg_complete() {
    local word;
    COMPREPLY=();
    while IFS= read -r word; do
        COMPREPLY+=("$word");
    done <<<"$(hpcpkg completion bash -- "${COMP_LINE:0:COMP_POINT}" "${2-}" 2>/dev/null)";
    case ${COMPREPLY-} in
        "") COMPREPLY=();;
        *=) compopt -o nospace 2>/dev/null;;
    esac;
};
if type complete >/dev/null 2>&1; then
    complete -o default -F _hpcpkg_complete hpcpkg;
fi;
