// For the check: stands in for a kernel whose registers allow only small blocks.
extern "C" __global__ void __launch_bounds__(MOST_THREADS)
invert(const int* picture, int* out, int size) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < size && col < size) {
        out[row * size + col] = 120 - picture[row * size + col];
    }
}
