// The math library in double.
// 1 block of 48

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double u = x[i], v = x[i + 64], whole, sine, cosine;
    int exponent;
    sincos(u * 1e6, &sine, &cosine);
    double results[] = {
        acos(u), acosh(u), asin(u), asinh(u), atan(u), atanh(u), cbrt(u), ceil(u), cos(u),
        cosh(u), cospi(u), cyl_bessel_i0(u), erf(u), erfc(u), erfcinv(u), erfcx(u), erfinv(u),
        exp(u), exp10(u), exp2(u), expm1(u), fabs(u), floor(u), j0(u), j1(u), lgamma(u), log(u),
        log10(u), log1p(u), log2(u), logb(u), nearbyint(u), normcdf(u), normcdfinv(u), rcbrt(u),
        rint(u), round(u), rsqrt(u), sin(u), sinh(u), sinpi(u), sqrt(u), tan(u), tanh(u),
        tgamma(u), trunc(u), y0(u), atan2(u, v), copysign(u, v), fdim(u, v), fmax(u, v),
        fmin(u, v), fmod(u, v), hypot(u, v), nextafter(u, v), pow(u, v), remainder(u, v),
        rhypot(u, v), fma(u, v, u), modf(u, &whole), frexp(u, &exponent), ldexp(u, i - 9),
        norm3d(u, v, u), sine, cosine
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) floats[k * blockDim.x + i] = results[k];
    ints[i] = lround(u * 9) + llrint(v * 9) + ilogb(u) + exponent + whole + isnan(log(u)) + signbit(v);
}
