// Arithmetic, math and atomics in __half, single and paired.
// 1 block of 64
#include <cuda_fp16.h>

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __half u = __float2half(x[i]), v = __float2half(x[i + 64]);
    __half2 p = __floats2half2_rn(x[i], x[i + 1]), q = __h2div(p, __lowhigh2highlow(p));
    __half results[] = {
        u + v, u - v, u * v, u / v, -u, __habs(u), __hmax(u, v), __hmin_nan(u, v),
        __hfma(u, v, u), __hfma_relu(u, v, u), __hadd_sat(u, v), hsqrt(v), hrsqrt(v), hrcp(v),
        hexp(u), hexp2(u), hlog(v), hlog2(v), hsin(u), hcos(u), hfloor(u), hrint(u),
        __int2half_rz(a[i] * 7), __double2half(x[i] / 3.0), q.x, __hadd2_rn(p * q, p).y, h2exp(p).y,
        __hgt2(p, q).x, __hmax2(p, q).y, __shfl_xor_sync(~0u, u, 1)
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) floats[k * blockDim.x + i] = results[k];
    ints[i] = __half2int_rd(u) + 16 * (u < v) + 32 * __hisnan(hsqrt(u)) + 64 * __hbge2(p, q);
    __shared__ __half2 counts[2];
    if (i < 2) counts[i] = __floats2half2_rn(0, 0);
    __syncthreads();
    atomicAdd(&counts[0], __floats2half2_rn(1, 2));
    atomicAdd(&counts[1].y, __float2half(1));
    __syncthreads();
    if (i < 2) ints[100 + i] = __low2float(counts[i]) + 1000 * __high2float(counts[i]);
}
