#include "kernel.cu"

void launch(const int* values, int blocks) {
    int *counts, *cursor, *kept;
    cudaMalloc(&counts, blocks * sizeof(int));
    cudaMalloc(&cursor, sizeof(int));
    cudaMalloc(&kept, blocks * 32 * sizeof(int));
    cudaMemset(cursor, 0, sizeof(int));
    keep_positive<<<blocks, 32>>>(values, counts, cursor, kept);
}
