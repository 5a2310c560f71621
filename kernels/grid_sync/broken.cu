#include "kernel.cu"

void launch(int* values, int* out, int n, unsigned* arrived, int blocks, int threads) {
    home_made<<<blocks, threads>>>(values, out, n, arrived);
}
