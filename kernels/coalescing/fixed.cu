// Doubles n values, starting `offset` values into the input. Each thread does `stride` of them.
extern "C" __global__ void twice(const float* values, float* out, int n, int stride, int offset) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;

    for (int k = 0; k < stride; k++) {
        int i = k * gridDim.x * blockDim.x + thread;
        if (i < n) {
            float value = values[offset + i];
            out[i] = 2 * value;
        }
    }
}
