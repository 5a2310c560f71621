// Doubles the values, waits for the whole grid, then writes them out in reverse.
// Both kernels loop over the values, so they work with any number of blocks.
#include <cooperative_groups.h>

#define EACH(i, n) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

extern "C" __global__ void home_made(int* values, int* out, int n, unsigned* arrived) {
    EACH(i, n) values[i] *= 2;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    EACH(i, n) out[i] = values[n - 1 - i];
}

extern "C" __global__ void with_grid_sync(int* values, int* out, int n) {
    EACH(i, n) values[i] *= 2;
    cooperative_groups::this_grid().sync();
    EACH(i, n) out[i] = values[n - 1 - i];
}
