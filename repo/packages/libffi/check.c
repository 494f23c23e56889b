#include <ffi.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    ffi_cif call;
    ffi_type *types[] = {&ffi_type_sint};
    int argument = -42;
    void *values[] = {&argument};
    ffi_arg result;
    if (ffi_prep_cif(&call, FFI_DEFAULT_ABI, 1, &ffi_type_sint, types) != FFI_OK)
        return 1;
    ffi_call(&call, FFI_FN(abs), &result, values);
    printf("abs %d\n", (int)result);
    return 0;
}
