// Finds edges: each pixel minus the one above it. The top row's neighbour is the bottom row.
extern "C" __global__ void find_edges(float* out, const float* images,
                                      int count, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;

    int above = row > 0 ? row - 1 : rows;
    for (int n = 0; n < count; n++) {
        const float* image = images + n * rows * cols;
        out[(n * rows + row) * cols + col] = image[row * cols + col] - image[above * cols + col];
    }
}
