// The math library in float.
// 1 block of 48

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float u = x[i], v = x[i + 64], whole, sine, cosine;
    int exponent;
    sincosf(u * 1e6f, &sine, &cosine);
    float results[] = {
        acosf(u), acoshf(u), asinf(u), asinhf(u), atanf(u), atanhf(u), cbrtf(u), ceilf(u),
        cosf(u), coshf(u), cospif(u), cyl_bessel_i0f(u), erff(u), erfcf(u), erfcinvf(u),
        erfcxf(u), erfinvf(u), expf(u), exp10f(u), exp2f(u), expm1f(u), fabsf(u), floorf(u),
        j0f(u), j1f(u), lgammaf(u), logf(u), log10f(u), log1pf(u), log2f(u), logbf(u),
        nearbyintf(u), normcdff(u), normcdfinvf(u), rcbrtf(u), rintf(u), roundf(u), rsqrtf(u),
        sinf(u), sinhf(u), sinpif(u), sqrtf(u), tanf(u), tanhf(u), tgammaf(u), truncf(u),
        y0f(u), atan2f(u, v), copysignf(u, v), fdimf(u, v), fmaxf(u, v), fminf(u, v),
        fmodf(u, v), hypotf(u, v), nextafterf(u, v), powf(u, v), remainderf(u, v),
        rhypotf(u, v), fmaf(u, v, u), modff(u, &whole), frexpf(u, &exponent), ldexpf(u, i - 9),
        norm3df(u, v, u), sine, cosine
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) floats[k * blockDim.x + i] = results[k];
    ints[i] = lroundf(u * 9) + llrintf(v * 9) + ilogbf(u) + exponent + whole + isnan(logf(u)) + signbit(v);
}
