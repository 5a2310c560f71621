// Counts the even and the odd values: first within each block, then over all.
extern "C" __global__ void count_parity(const int* values, int* counts, int n) {
    __shared__ int mine[2];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    if (i < n) atomicAdd(&mine[values[i] % 2], 1);
    __syncthreads();
    if (t < 2) atomicAdd(&counts[t], mine[t]);
}
