// For each block, counts how many of its values are 0, 1, ... 7.
#define BINS 8

extern "C" __global__ void count_per_block(const int* values, int* counts) {
    int t = threadIdx.x;
    int* bins = new int[BINS];
    for (int b = 0; b < BINS; b++) bins[b] = 0;
    __syncthreads();

    atomicAdd(&bins[values[blockIdx.x * blockDim.x + t]], 1);
    __syncthreads();

    if (t == 0) {
        for (int b = 0; b < BINS; b++) counts[blockIdx.x * BINS + b] = bins[b];
    }
}
