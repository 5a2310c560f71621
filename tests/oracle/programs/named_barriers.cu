// Barriers with ids and counts: a producer and its consumers, pairs of warps, and votes.
// 2 blocks of 128
__device__ void wait(int id, int count) { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(count) : "memory"); }
__device__ void arrive(int id, int count) { asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(count) : "memory"); }

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ int handed[2][32], swapped[128];
    const int full = 1, empty = 3;
    for (int n = 0; n < 6; n++) {
        if (t < 32) {
            if (n >= 2) wait(empty + n % 2, 128);
            handed[n % 2][t] = a[32 * n + t];
            arrive(full + n % 2, 128);
        } else {
            wait(full + n % 2, 128);
            ints[i] = 3 * ints[i] + handed[n % 2][(t + n) % 32];
            if (n < 4) arrive(empty + n % 2, 128);
        }
    }
    swapped[t] = a[i];
    wait(5 + t / 64, 64);
    ints[256 + i] = swapped[t ^ 33];
    asm volatile("{ .reg .pred p; setp.gt.s32 p, %1, 0; bar.red.popc.u32 %0, %2, 64, p; }"
                 : "=r"(ints[512 + i]) : "r"(a[i]), "r"(7 + t / 64) : "memory");
    if (t < 64) {
        swapped[t] = -t;
        asm volatile("barrier.sync 9;" ::: "memory");
    } else {
        asm volatile("barrier.sync 9;" ::: "memory");
        ints[768 + i] = swapped[t - 64];
    }
}
