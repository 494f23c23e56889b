#include <NvInferRuntime.h>
#include <cstdio>

int main() {
    std::printf("TensorRT %d.%d.%d\n", NV_TENSORRT_MAJOR, NV_TENSORRT_MINOR, NV_TENSORRT_PATCH);
    return getInferLibVersion() != NV_TENSORRT_VERSION;
}
