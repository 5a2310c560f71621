// Shifts all values so that the lowest becomes 0.
#include <cooperative_groups.h>

extern "C" __global__ void above_lowest(int* values, int* lowest, int n) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) atomicMin(lowest, values[i]);
    grid.sync();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) values[i] -= *lowest;
}
