// Transposes a matrix through a shared tile, so that both its reads and its writes are coalesced.
#define TILE 32

extern "C" __global__ void transpose(const float* matrix, float* out, int rows, int cols) {
    __shared__ float tile[TILE][TILE];
    int x = threadIdx.x;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;

    for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
        if (top + y < rows && left + x < cols) tile[y][x] = matrix[(top + y) * cols + left + x];
    }
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
        if (top + y < rows && left + x < cols) out[(left + x) * rows + top + y] = tile[y][x];
    }
}
