"""`hpcpkg replace`: moves a stack from one library to another, without compiling it."""
