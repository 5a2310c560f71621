// Products that the optimiser fuses into sums. Each result is kept as its exact bits.
// 2 blocks of 64

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float* v = x + 16 * i;
    float sum = 0;
    for (int k = 0; k < 16; k++) sum += v[k] * x[k];
    float product = v[12] * v[13];
    float results[] = {v[0] * v[1] + v[2], v[3] - v[4] * v[5], v[6] * v[7] + v[8] * v[9],
                       v[10] * v[11] - v[14] * v[15], product + v[0], sum,
                       (float)((double)v[1] * v[2] * 0.3 - v[3])};
    for (int k = 0; k < 7; k++) ints[128 * k + i] = __float_as_int(results[k]);
}
