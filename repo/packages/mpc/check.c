#include <stdio.h>

#include <mpc.h>

int main(void) {
    mpc_t z;
    mpc_init2(z, 200);
    mpc_set_si(z, -4, MPC_RNDNN);
    mpc_sqrt(z, z, MPC_RNDNN);
    printf("root %s\n", mpc_get_str(10, 3, z, MPC_RNDNN));
    return 0;
}
