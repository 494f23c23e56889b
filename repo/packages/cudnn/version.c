#include <cudnn.h>
#include <stdio.h>

int main(void) {
    printf("cuDNN %d.%d.%d\n", CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL);
    return cudnnGetVersion() != CUDNN_VERSION;
}
