// Arithmetic in each integer type, up to 128 bits.
// 1 block of 64
template <typename T>
__device__ long long mix(T p, T q) {
    T r = p * q + (p >> 3) - (q << 2);
    return (T)(r / (T)(q | 1)) ^ (T)(r % 13) ^ (p < q) ^ min(+p, +q);
}

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    long long p = a[i] * 7919123457ll, q = a[i + 64] * 104729ll + 2;
    unsigned __int128 big = (unsigned __int128)p * (unsigned long long)q;
    long long results[] = {
        mix<signed char>(p % 100, q % 30), mix<short>(p % 100, q % 30),
        mix<int>(p % 100, q % 30), mix<long>(p % 100, q % 30), mix<unsigned char>(p, q),
        mix<unsigned>(p, q), mix<unsigned long long>(p, q), (long long)(big >> 70),
        (long long)(big % 1000003), (bool)(p & 8) + (bool)(q & 8)
    };
    for (int k = 0; k < sizeof results / sizeof *results; k++) ints[k * blockDim.x + i] = results[k];
}
