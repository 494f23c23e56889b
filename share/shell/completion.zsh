_hpcpkg_complete() {
    local -a found;
    found=(${(f)"$(hpcpkg completion zsh -- "${(j: :)words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"});
    (( $#found )) || { _files; return; };
    compadd -Q -U -S '' -- ${(M)found:#*=};
    compadd -Q -U -- ${found:#*=};
};
if whence compdef >/dev/null; then
    compdef _hpcpkg_complete hpcpkg;
fi;
