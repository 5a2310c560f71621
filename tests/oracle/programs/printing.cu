// Conversions of printf.
// 1 block of 3

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    printf("%d: %5d|%-5d|%05d|%+d|%u|%x|%#X|%o|%c|%%\n", i, a[i], a[i], a[i], a[i], a[i], a[i], 255, 8, 'a' + i);
    printf("%d: %f|%8.2f|%e|%g|%G|%.0f|%f\n", i, x[i], x[i], x[i], x[i] * 1e-7, 1e20, 2.5, 1 / 0.0f * x[i]);
    printf("%d: %lld|%llu|%lx|%hd|%s|%6s|%.2s|%*d\n", i, a[i] * 10000000000ll, ~0ull, 1ul << 40, (short)-3, "text", "é", "abc", 4, i);
    printf("no arguments\n");
}
