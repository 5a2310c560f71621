// Doubles the values, then moves each one `steps` places to the left.
#include <cooperative_groups.h>

extern "C" __global__ void rotate(int* source, int* target, int steps) {
    int n = gridDim.x * blockDim.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    source[i] *= 2;
    cooperative_groups::this_grid().sync();
    target[i] = source[(i + steps) % n];
}
