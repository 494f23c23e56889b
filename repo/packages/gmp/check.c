#include <stdio.h>

#include <gmp.h>

int main(void) {
    mpz_t factorial;
    mpz_init(factorial);
    mpz_fac_ui(factorial, 25);
    gmp_printf("%Zd\n", factorial);
    return 0;
}
