// One block computes, for each value, the sum of all values before it.
// The block has a power of two of threads, and at least n.
extern "C" __global__ void scan(const int* values, int* out, int n) {
    __shared__ int tree[1024];
    int t = threadIdx.x;
    tree[t] = t < n ? values[t] : 0;

    for (int step = 1; step < n; step *= 2) {
        __syncthreads();
        if ((t + 1) % (2 * step) == 0) tree[t] += tree[t - step];
    }
    if (t == n - 1) tree[t] = 0;

    for (int step = n / 2; step > 0; step /= 2) {
        __syncthreads();
        if ((t + 1) % (2 * step) == 0) {
            int left = tree[t - step];
            tree[t - step] = tree[t];
            tree[t] += left;
        }
    }
    __syncthreads();
    if (t < n) out[t] = tree[t];
}
