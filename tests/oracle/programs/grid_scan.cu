// A scan across the whole grid, with a grid-wide sync after each step.
// 16 blocks of 64, cooperative
#include <cooperative_groups.h>

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    auto grid = cooperative_groups::this_grid();
    ints[i] = a[i];
    for (int step = 1; step < grid.size(); step *= 2) {
        grid.sync();
        int before = i >= step ? ints[i - step] : 0;
        grid.sync();
        ints[i] += before;
    }
}
