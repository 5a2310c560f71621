// Each block is at most one warp. It computes the running totals of its values.
extern "C" __global__ void running_totals(const int* values, int* out) {
    __shared__ volatile int total[32];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    total[t] = values[i];
    for (int step = 1; step < blockDim.x; step *= 2) {
        int before = t >= step ? total[t - step] : 0;
        total[t] += before;
    }
    out[i] = total[t];
}
