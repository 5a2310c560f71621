// Each block is at most one warp. It subtracts its first value from all its values.
extern "C" __global__ void from_first(const int* values, int* out) {
    __shared__ volatile int first;
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (threadIdx.x == 0) first = values[i];
    out[i] = values[i] - first;
}
