// One block computes, for each value, the sum of all values before it. n is a power of two.
// One spare cell after every 16 keeps the tree's strided accesses fast.
#define PAD(i) ((i) + ((i) >> 4))

extern "C" __global__ void scan(const int* values, int* out, int n) {
    __shared__ int tree[PAD(1024)];
    int t = threadIdx.x;
    tree[PAD(t)] = values[t];

    for (int step = 1; step < n; step *= 2) {
        __syncthreads();
        if ((t + 1) % (2 * step) == 0) tree[PAD(t)] += tree[PAD(t - step)];
    }
    if (t == n - 1) tree[PAD(t)] = 0;

    for (int step = n / 2; step > 0; step /= 2) {
        __syncthreads();
        if ((t + 1) % (2 * step) == 0) {
            int left = tree[PAD(t - step)];
            tree[PAD(t - step)] = tree[PAD(t)];
            tree[PAD(t)] += left;
        }
    }
    __syncthreads();
    out[t] = tree[PAD(t)];
}
