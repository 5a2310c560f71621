// The step from each value to the next. The values lie in a ring.
extern "C" __global__ void steps(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = values[(i + 1) % n] - values[i];
}
