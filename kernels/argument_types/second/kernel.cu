// Looks up each of the n indices in a table.
extern "C" __global__ void gather(const float* table, const int* indices, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = table[indices[i]];
}
