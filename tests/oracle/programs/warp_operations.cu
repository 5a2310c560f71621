// Shuffles of every kind and width, votes, matches and reductions, also under divergence.
// 2 blocks of 48

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    int v = a[i], lane = t % 32;
    unsigned all = t < 32 ? ~0u : 0xffffu, odd = __ballot_sync(all, v & 1);
    int same;
    int results[] = {
        __shfl_sync(all, v, 5), __shfl_sync(all, v, v, 8), __shfl_up_sync(all, v, 3, 16),
        __shfl_down_sync(all, v, 2, 4), __shfl_xor_sync(all, v, 9),
        __shfl_xor_sync(all, v, 6, 4), (int)(__shfl_xor_sync(all, (long long)v << 30, 1) >> 29),
        __all_sync(all, v > -990), __any_sync(all, v > 950), __uni_sync(all, v > 0),
        (int)__match_any_sync(all, v & 3), (int)__match_any_sync(all, (long long)(v & 1) << 40),
        (int)__match_all_sync(all, t / 32, &same), same, __reduce_add_sync(all, v),
        __reduce_min_sync(all, v), (int)__reduce_max_sync(all, (unsigned)v),
        (int)__reduce_xor_sync(all, v)
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) ints[k * 96 + i] = results[k];
    if (v & 1) ints[2000 + i] = __shfl_sync(odd, v, __ffs(odd) - 1);
    if (lane & 1) floats[i] = __shfl_xor_sync(all, x[i], 1);
    else floats[i] = -__shfl_xor_sync(all, x[i] * 2, 1);
    ints[2200 + i] = __syncthreads_count(v > 0) + 100 * __syncthreads_and(v > -999) + 200 * __syncthreads_or(v > 990);
}
