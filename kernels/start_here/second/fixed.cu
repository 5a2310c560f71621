// Squares each of the n values.
extern "C" __global__ void square(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = values[i] * values[i];
}
