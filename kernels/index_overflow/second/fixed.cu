// The size in bytes of each square picture, at 4 bytes to a pixel.
extern "C" __global__ void picture_bytes(const int* sides, long long* bytes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int side = sides[i];
    bytes[i] = 4LL * side * side;
}
