// Multiplies each of the n values by a factor.
extern "C" __global__ void scale(const float* values, float* out, float factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = factor * values[i];
}
