// For the check: launches well, and then fails.
extern "C" __global__ void invert(const int* picture, int* out, int size) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < size && col < size) {
        out[row * size + col + (1 << 28)] = 120 - picture[row * size + col];
    }
}
