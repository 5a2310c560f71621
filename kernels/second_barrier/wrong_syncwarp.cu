// Transposes each square image of a stack, one tile at a time.
#define MAX_TILE 32

extern "C" __global__ void transpose_all(const float* images, float* out, int count, int size) {
    __shared__ float tile[MAX_TILE][MAX_TILE + 1];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;

    for (int n = 0; n < count; n++) {
        int start = n * size * size;
        tile[y][x] = images[start + (top + y) * size + left + x];
        __syncthreads();
        out[start + (left + y) * size + top + x] = tile[x][y];
        __syncwarp();
    }
}
