// The difference between each value and the next. The last value has none, and gets 0.
extern "C" __global__ void differences(const int* values, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int next = values[i + 1];
    out[i] = i == n - 1 ? 0 : next - values[i];
}
