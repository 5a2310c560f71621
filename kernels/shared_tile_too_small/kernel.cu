// Reverses each block's piece of the array, through a tile in shared memory.
extern "C" __global__ void reverse_pieces(const float* values, float* out) {
    extern __shared__ float tile[];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    tile[t] = values[i];
    __syncthreads();
    out[i] = tile[blockDim.x - 1 - t];
}
