// Every thread writes and fences; the last block adds up, and resets the counter.
// 12 blocks of 64
__device__ unsigned finished;

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ bool is_last;
    ints[64 + i] = a[i] * 2;
    __threadfence();
    __syncthreads();
    if (t == 0) is_last = atomicAdd(&finished, 1) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    for (int b = 0; b < gridDim.x; b++) ints[t] += ints[64 + b * 64 + t];
    if (t == 0) finished = 0;
}
