// The median of each group of three values. A group that starts with 0 is marked with -1.
extern "C" __global__ void medians(const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int v[3];
    for (int k = 0; k < 3; k++) v[k] = values[3 * i + k];

    if (v[0] == 0) {
        out[i] = -1;
        return;
    }
    out[i] = max(min(v[0], v[1]), min(max(v[0], v[1]), v[2]));
}
