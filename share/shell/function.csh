# Sourced, with the command's arguments, by the alias that `hpcpkg shell-init csh` defines.
# $argv:q would drop empty arguments, so _hpcpkg_call refers to each by its number.
set _hpcpkg_call = '$_hpcpkg_program:q' _hpcpkg_mode = plain _hpcpkg_file = "" _hpcpkg_at = 0
while ( $_hpcpkg_at < $#argv )
    @ _hpcpkg_at++
    set _hpcpkg_call = "$_hpcpkg_call"' ""$argv['$_hpcpkg_at']:q'
    if ( x$argv[$_hpcpkg_at]:q == x-- ) set _hpcpkg_mode = command
    if ( x$argv[$_hpcpkg_at]:q =~ x{load,unload,activate,deactivate} && $_hpcpkg_mode != command ) then
        set _hpcpkg_mode = code
    endif
    if ( x$argv[$_hpcpkg_at]:q =~ x{install,concretize,upgrade,rollback,regenerate} ) then
        if ( $_hpcpkg_mode == plain && $?HPCPKG_ENV ) set _hpcpkg_mode = refresh
    endif
end

if ( $_hpcpkg_mode == code ) then
    set _hpcpkg_file = "`mktemp`"
    ( setenv HPCPKG_SHELL "csh:$_hpcpkg_file" ; eval "$_hpcpkg_call" )
    set _hpcpkg_status = $status
    if ( $_hpcpkg_status == 0 ) source "$_hpcpkg_file"
    \rm -f "$_hpcpkg_file"
else if ( $_hpcpkg_mode == refresh ) then
    ( setenv HPCPKG_SHELL refresh ; eval "$_hpcpkg_call" )
    set _hpcpkg_status = $status
    if ( $_hpcpkg_status == 0 ) then
        set _hpcpkg_file = "`mktemp`"
        ( setenv HPCPKG_SHELL "csh:$_hpcpkg_file" ; $_hpcpkg_program:q env activate --refresh )
        source "$_hpcpkg_file"
        \rm -f "$_hpcpkg_file"
    endif
else
    eval "$_hpcpkg_call"
    set _hpcpkg_status = $status
endif
eval "unset _hpcpkg_call _hpcpkg_mode _hpcpkg_file _hpcpkg_at _hpcpkg_status; exit $_hpcpkg_status"
