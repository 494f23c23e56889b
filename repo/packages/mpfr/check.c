#include <stdio.h>

#include <mpfr.h>

int main(void) {
    mpfr_t pi;
    mpfr_init2(pi, 200);
    mpfr_const_pi(pi, MPFR_RNDN);
    mpfr_printf("%.30Rf\n", pi);
    return 0;
}
