// Each block is at most one warp. It computes the running totals of its values.
extern "C" __global__ void running_totals(const int* values, int* out) {
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    int total = values[i];
    for (int step = 1; step < blockDim.x; step *= 2) {
        int before = __shfl_up_sync(0xffffffff, total, step);
        if (t >= step) total += before;
    }
    out[i] = total;
}
