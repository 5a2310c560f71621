// Arithmetic, math and atomics in __nv_bfloat16, single and paired.
// 1 block of 64
#include <cuda_bf16.h>

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __nv_bfloat16 u = __float2bfloat16(x[i]), v = __float2bfloat16(x[i + 64]);
    __nv_bfloat162 p = __floats2bfloat162_rn(x[i], x[i + 1]), q = __h2div(p, __lowhigh2highlow(p));
    __nv_bfloat16 results[] = {
        u + v, u - v, u * v, u / v, -u, __habs(u), __hmax(u, v), __hmin_nan(u, v),
        __hfma(u, v, u), __hfma_relu(u, v, u), __hadd_sat(u, v), hsqrt(v), hrsqrt(v), hrcp(v),
        hexp(u), hexp2(u), hlog(v), hlog2(v), hsin(u), hcos(u), hfloor(u), hrint(u),
        __int2bfloat16_rz(a[i] * 7), __double2bfloat16(x[i] / 3.0), q.x, __hadd2_rn(p * q, p).y,
        h2exp(p).y, __hgt2(p, q).x, __hmax2(p, q).y, __shfl_xor_sync(~0u, u, 1)
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) floats[k * blockDim.x + i] = results[k];
    ints[i] = __bfloat162int_rd(u) + 16 * (u < v) + 32 * __hisnan(hsqrt(u)) + 64 * __hbge2(p, q);
    __shared__ __nv_bfloat162 counts[2];
    if (i < 2) counts[i] = __floats2bfloat162_rn(0, 0);
    __syncthreads();
    atomicAdd(&counts[0], __floats2bfloat162_rn(1, 2));
    atomicAdd(&counts[1].y, __float2bfloat16(1));
    __syncthreads();
    if (i < 2) ints[100 + i] = __low2float(counts[i]) + 1000 * __high2float(counts[i]);
}
