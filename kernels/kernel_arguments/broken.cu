#include "kernel.cu"

void launch(int* a, int* b, int blocks, int threads) {
    void* table[] = {a, b};
    cudaLaunchCooperativeKernel((void*)add_then_reverse, blocks, threads, table);
}
