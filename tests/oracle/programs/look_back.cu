// A single-pass scan: each block waits for the total of those that drew earlier tickets.
// 40 blocks of 32
__device__ int tickets, totals[40];
__device__ volatile int ready[40];

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x;
    __shared__ int turn, before;
    if (t == 0) turn = atomicAdd(&tickets, 1);
    __syncthreads();
    int sum = a[turn * 32 + t];
    for (int d = 1; d < 32; d *= 2) {
        int other = __shfl_up_sync(~0u, sum, d);
        if (t >= d) sum += other;
    }
    if (t == 31) {
        while (turn > 0 && !ready[turn - 1]) {}
        __threadfence();
        before = turn > 0 ? totals[turn - 1] : 0;
        totals[turn] = before + sum;
        __threadfence();
        ready[turn] = 1;
    }
    __syncthreads();
    ints[turn * 32 + t] = before + sum;
}
