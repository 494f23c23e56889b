# Sourced, with the command's arguments, by the alias that `hpcpkg shell-init csh` defines.
set _hpcpkg_file = ""
foreach _hpcpkg_word ( $argv:q )
    if ( "x$_hpcpkg_word:q" == "x--" ) then
        set _hpcpkg_file = ""
        break
    endif
    if ( "x$_hpcpkg_word:q" =~ x{load,unload,activate,deactivate} ) set _hpcpkg_file = wanted
end

if ( "$_hpcpkg_file" == "" ) then
    $_hpcpkg_program:q $argv:q
    set _hpcpkg_status = $status
else
    set _hpcpkg_file = "`mktemp`"
    ( setenv HPCPKG_SHELL "csh:$_hpcpkg_file" ; exec $_hpcpkg_program:q $argv:q )
    set _hpcpkg_status = $status
    if ( $_hpcpkg_status == 0 ) source "$_hpcpkg_file"
    /bin/rm -f "$_hpcpkg_file"
endif
eval "unset _hpcpkg_file _hpcpkg_word _hpcpkg_status; exit $_hpcpkg_status"
