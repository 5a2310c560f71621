// Adds to each value the one before it.
extern "C" __global__ void add_previous(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = values[i] + (i > 0 ? values[i - 1] : 0);
}
