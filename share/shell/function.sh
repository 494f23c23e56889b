hpcpkg() {
    _hpcpkg_code=;
    for _hpcpkg_word in "$@"; do
        case $_hpcpkg_word in
            --) _hpcpkg_code=; break;;
            load|unload|activate|deactivate) _hpcpkg_code=wanted;;
            install|concretize|upgrade|rollback|regenerate)
                _hpcpkg_code=${_hpcpkg_code:-${HPCPKG_ENV:+refresh}};;
        esac;
    done;
    unset _hpcpkg_word;
    if [ -z "$_hpcpkg_code" ]; then
        unset _hpcpkg_code;
        @PROGRAM@ "$@";
        return;
    fi;
    if [ "$_hpcpkg_code" = refresh ]; then
        unset _hpcpkg_code;
        HPCPKG_SHELL=refresh @PROGRAM@ "$@" || return;
        hpcpkg env activate --refresh || :;
        return;
    fi;
    { _hpcpkg_code=$(HPCPKG_SHELL=sh:3 @PROGRAM@ "$@" 3>&1 1>&4 4>&-) || _hpcpkg_code="return $?"; } 4>&1;
    eval "unset _hpcpkg_code; $_hpcpkg_code";
};
