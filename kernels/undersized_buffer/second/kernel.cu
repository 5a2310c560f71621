// Adds up `values` in two steps: one sum per block, then the sum of those.
extern "C" __global__ void add_pieces(const int* values, int n, int* pieces) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&pieces[blockIdx.x], values[i]);
}

extern "C" __global__ void add_up(const int* pieces, int count, int* total) {
    for (int k = 0; k < count; k++) atomicAdd(total, pieces[k]);
}
