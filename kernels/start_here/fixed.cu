#include "kernel.cu"

void launch(const int* values, int n, int threads) {
    int *on_device, *out;
    cudaMalloc(&on_device, n * sizeof(int));
    cudaMemcpy(on_device, values, n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMalloc(&out, n * sizeof(int));
    int blocks = (n + threads - 1) / threads;
    twice<<<blocks, threads>>>(on_device, out, n);
}
