#include "kernel.cu"

void launch(int* values, int* out, int n, int blocks, int threads) {
    int multiprocessors, each;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, with_grid_sync, threads, 0);
    blocks = min(blocks, multiprocessors * each);

    void* table[] = {&values, &out, &n};
    cudaLaunchCooperativeKernel((void*)with_grid_sync, blocks, threads, table);
}
