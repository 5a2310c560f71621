// A bitonic sort in shared memory, with templates and a lambda.
// 2 blocks of 128
template <typename T, int N, typename Before>
__device__ void sort(T (&v)[N], Before before) {
    for (int size = 2; size <= N; size *= 2)
        for (int gap = size / 2; gap > 0; gap /= 2) {
            __syncthreads();
            int t = threadIdx.x, other = t ^ gap;
            if (other > t && before(v[other], v[t]) == ((t & size) == 0)) { T held = v[t]; v[t] = v[other]; v[other] = held; }
        }
    __syncthreads();
}

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ short small[128];
    __shared__ float large[128];
    small[t] = a[i], large[t] = x[i];
    sort(small, [](auto p, auto q) { return p < q; });
    sort(large, [&](float p, float q) { return fabsf(p - x[0]) > fabsf(q - x[0]); });
    ints[i] = small[t], floats[i] = large[t];
}
