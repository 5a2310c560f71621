#include "kernel.cu"

void launch(long long* cells, int blocks, int threads, int gap) {
    int n = blocks * threads, distance = gap * threads;
    repeat_pattern<<<blocks, threads>>>(cells, 0, n, distance);
}
