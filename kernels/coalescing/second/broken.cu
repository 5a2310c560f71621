// Halves the brightness of a square picture. One thread does one pixel.
extern "C" __global__ void darken(const float* picture, float* out, int size) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int col = blockIdx.y * blockDim.y + threadIdx.y;
    out[row * size + col] = picture[row * size + col] / 2;
}
