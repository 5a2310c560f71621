// Counts the last digits of the n values: first within each block, then over all.
extern "C" __global__ void count_digits(const int* values, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&counts[values[i] % 10], 1);
}
