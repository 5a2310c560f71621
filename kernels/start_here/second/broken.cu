// Squares each of the n values.
extern "C" __global__ void square(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = values[i] * values[i];
}
