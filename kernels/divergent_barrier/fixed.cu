// For each block, adds up the steps between neighbouring values of its share.
#define THREADS 64

extern "C" __global__ void total_steps(const int* values, int* totals, int n) {
    __shared__ int tile[THREADS];
    __shared__ int total;
    int t = threadIdx.x;
    int i = blockIdx.x * THREADS + t;
    if (t == 0) total = 0;

    if (i < n) tile[t] = values[i];
    __syncthreads();
    if (i < n && t > 0) atomicAdd(&total, abs(tile[t] - tile[t - 1]));

    __syncthreads();
    if (t == 0) totals[blockIdx.x] = total;
}
