#include "kernel.cu"

void launch(const float* values, float* out, int blocks, int threads) {
    reverse_pieces<<<blocks, threads, threads * sizeof(float)>>>(values, out);
}
