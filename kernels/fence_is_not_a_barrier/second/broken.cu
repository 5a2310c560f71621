// Finds the largest value: each block finds its row's, and the last to finish compares those.
extern "C" __global__ void find_largest(const int* values, int width, int* row_bests,
                                        unsigned* finished, int* largest) {
    if (threadIdx.x != 0) return;

    int best = 0;
    for (int c = 0; c < width; c++) best = max(best, values[blockIdx.x * width + c]);

    __threadfence();
    row_bests[blockIdx.x] = best;

    if (atomicAdd(finished, 1) == gridDim.x - 1) {
        __threadfence();
        for (int b = 0; b < gridDim.x; b++) best = max(best, row_bests[b]);
        *largest = best;
    }
}
