// The fast and the rounded intrinsics.
// 1 block of 64

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float u = x[i], v = x[i + 64];
    float results[] = {
        __expf(u), __exp10f(u), __logf(v), __log2f(v), __log10f(v), __sinf(u), __cosf(u),
        __powf(fabsf(u), v), __fdividef(u, v), __saturatef(u), __frsqrt_rn(v), __frcp_rd(u),
        __fsqrt_ru(v), __fdiv_rz(u, v), __fmaf_ru(u, v, u), (float)__dsqrt_rd(v),
        (float)__ddiv_ru(u, v), __ll2float_ru(a[i] * 123456789012ll)
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) floats[k * blockDim.x + i] = results[k];
    int wholes[] = {
        __float2int_rn(u * 8), (int)__float2uint_ru(u), __double2hiint(u), __mul24(a[i], i),
        __hadd(a[i], i), __rhadd(a[i], i), (int)__sad(a[i], i, 3), __ffs(a[i]), __ffsll(a[i]),
        __dp4a(a[i], a[i + 1], 1), (int)__vadd4(a[i], a[i + 1]),
        (int)__vabsdiffu4(a[i], a[i + 1]), (int)__vmaxs2(a[i], a[i + 1]),
        (int)__vcmpgtu4(a[i], a[i + 1]), (int)__vsadu4(a[i], a[i + 1]),
        (int)__vaddss2(a[i], a[i + 1]), __vimax3_s32(a[i], i, 9),
        __viaddmin_s32_relu(a[i], i, 90), __ldg(a + i), __ldcs(a + i)
    };
    for (int k = 0; k < sizeof wholes / sizeof *wholes; k++) ints[k * blockDim.x + i] = wholes[k];
}
