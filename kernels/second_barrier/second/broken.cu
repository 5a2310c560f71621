// Subtracts from each tile of each image the pixel at the tile's top left corner.
extern "C" __global__ void level_tiles(const float* images, float* out, int count, int size) {
    __shared__ float corner;
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;

    for (int n = 0; n < count; n++) {
        int at = (n * size + row) * size + col;
        if (threadIdx.x == 0 && threadIdx.y == 0) corner = images[at];
        __syncthreads();
        out[at] = images[at] - corner;
    }
}
