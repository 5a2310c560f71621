#include "kernel.cu"

cudaError_t launch(const int* picture, int* out, int size, int side) {
    while (true) {
        int blocks = (size + side - 1) / side;
        invert<<<dim3(blocks, blocks), dim3(side, side)>>>(picture, out, size);
        cudaError_t error = cudaGetLastError();
        if (error == cudaSuccess) break;
        if (side == 1) return error;
        side /= 2;
    }
    return cudaDeviceSynchronize();
}
