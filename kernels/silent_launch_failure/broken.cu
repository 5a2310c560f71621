#include "kernel.cu"

cudaError_t launch(const int* picture, int* out, int size, int side) {
    int blocks = (size + side - 1) / side;
    invert<<<dim3(blocks, blocks), dim3(side, side)>>>(picture, out, size);
    return cudaSuccess;
}
