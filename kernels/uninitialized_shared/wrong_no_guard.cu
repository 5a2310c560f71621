// Adds up each block's share of the n values, by folding the block in half again and again.
#define THREADS 64

extern "C" __global__ void block_sums(const int* values, int* sums, int n) {
    __shared__ int part[THREADS];
    int t = threadIdx.x;
    int i = blockIdx.x * THREADS + t;

    part[t] = values[i];
    __syncthreads();

    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}
