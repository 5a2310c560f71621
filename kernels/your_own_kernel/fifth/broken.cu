// Adds to each value the one before it.
extern "C" __global__ void add_previous(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = values[i];
    __syncthreads();
    int previous = i > 0 && i < n ? out[i - 1] : 0;
    __syncthreads();
    if (i < n) out[i] += previous;
}
