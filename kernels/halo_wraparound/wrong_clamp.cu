// Smooths each row of a stack of images: left + 2 * centre + right.
// Rows wrap around, so the first and last columns are neighbours.
#define MAX_TILE 32

extern "C" __global__ void smooth_rows(float* out, const float* images,
                                       int count, int rows, int cols) {
    __shared__ float tile[MAX_TILE][MAX_TILE + 2];
    int x = threadIdx.x, y = threadIdx.y;
    int col = blockIdx.x * blockDim.x + x;
    int row = blockIdx.y * blockDim.y + y;
    bool inside = row < rows && col < cols;
    bool ends_tile = x == blockDim.x - 1 || col == cols - 1;

    for (int n = 0; n < count; n++) {
        int at = (n * rows + row) * cols + col;
        if (inside) {
            tile[y][x + 1] = images[at];
            if (x == 0) tile[y][0] = images[col == 0 ? at + cols - 1 : at - 1];
            if (ends_tile) tile[y][x + 2] = images[min(at + 1, count * rows * cols - 1)];
        }
        __syncthreads();
        if (inside) out[at] = tile[y][x] + 2 * tile[y][x + 1] + tile[y][x + 2];
        __syncthreads();
    }
}
