#include "kernel.cu"

void launch(long long* cells, int blocks, int threads, int gap) {
    int n = blocks * threads, distance = gap * threads;
    for (int first = 0, end; first < n; first = end) {
        if (gap > 0) end = min(first + distance, n);
        else end = first == 0 ? 1 : n;
        int grid = (end - first + threads - 1) / threads;
        repeat_pattern<<<grid, threads>>>(cells, first, end, distance);
    }
}
