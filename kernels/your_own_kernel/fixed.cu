// Counts the last digits of the n values: first within each block, then over all.
extern "C" __global__ void count_digits(const int* values, int* counts, int n) {
    __shared__ int mine[10];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    for (int d = t; d < 10; d += blockDim.x) mine[d] = 0;
    __syncthreads();
    if (i < n) atomicAdd(&mine[values[i] % 10], 1);
    __syncthreads();
    for (int d = t; d < 10; d += blockDim.x) atomicAdd(&counts[d], mine[d]);
}
