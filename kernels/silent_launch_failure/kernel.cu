// Inverts a picture. One thread does one pixel, in square blocks.
extern "C" __global__ void invert(const int* picture, int* out, int size) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < size && col < size) {
        out[row * size + col] = 120 - picture[row * size + col];
    }
}
