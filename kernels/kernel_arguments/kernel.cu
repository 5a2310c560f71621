// Adds each cell's index to `a`, then gives `b` the result in reverse.
#include <cooperative_groups.h>

extern "C" __global__ void add_then_reverse(int* a, int* b) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int n = gridDim.x * blockDim.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    a[i] += i;
    grid.sync();  // every block waits here for all the others
    b[i] += a[n - 1 - i];
}
