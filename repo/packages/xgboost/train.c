/* Learns y = 10 x from four points, on the CPU. */
#include <stdio.h>
#include <xgboost/c_api.h>

#define CHECK(call) if (call) return puts(XGBGetLastError()), 1

int main(void) {
    const float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40}, *predicted;
    const char *info;
    DMatrixHandle data;
    BoosterHandle booster;
    bst_ulong count;

    CHECK(XGBuildInfo(&info));
    CHECK(XGDMatrixCreateFromMat(x, 4, 1, -1, &data));
    CHECK(XGDMatrixSetFloatInfo(data, "label", y, 4));
    CHECK(XGBoosterCreate(&data, 1, &booster));
    for (int round = 0; round < 100; round++) CHECK(XGBoosterUpdateOneIter(booster, round, data));
    CHECK(XGBoosterPredict(booster, data, 0, 0, 0, &count, &predicted));
    printf("%s\npredicted %.0f\n", info, predicted[2]);
    return 0;
}
