#include <nccl.h>
#include <stdio.h>

int main(void) {
    int code = 0;
    if (ncclGetVersion(&code) != ncclSuccess || code != NCCL_VERSION_CODE) return 1;
    printf("NCCL %d.%d.%d\n", NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
    return 0;
}
