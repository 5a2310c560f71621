// Doubles each of the n values. One thread does one value.
extern "C" __global__ void twice(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        out[i] = 2 * values[i];
    }
}
