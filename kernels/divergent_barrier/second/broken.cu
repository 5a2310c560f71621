// One block adds up all n values, 64 at a time.
extern "C" __global__ void add_all(const int* values, int* result, int n) {
    __shared__ int tile[64];
    __shared__ int total;
    int t = threadIdx.x;
    if (t == 0) total = 0;

    for (int i = t; i < n; i += 64) {
        tile[t] = values[i];
        __syncthreads();
        atomicAdd(&total, tile[t]);
    }

    __syncthreads();
    if (t == 0) *result = total;
}
