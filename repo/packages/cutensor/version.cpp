#include <cstdio>
#include <cutensor.h>

int main() {
    std::printf("cuTENSOR %d.%d.%d\n", CUTENSOR_MAJOR, CUTENSOR_MINOR, CUTENSOR_PATCH);
    return cutensorGetVersion() != CUTENSOR_VERSION;
}
