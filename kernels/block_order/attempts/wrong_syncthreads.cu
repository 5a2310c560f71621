// Fills cells `first` to `end - 1` with a repeating pattern.
// The first `distance` cells are set; each later one copies the cell `distance` before it.
// With a distance of 0, cell 0 is set and all others copy it.
extern "C" __global__ void repeat_pattern(long long* cells, int first, int end, int distance) {
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= end) return;

    bool is_set = i == 0 || i < distance;
    if (is_set) cells[i] = 100 + i;
    __syncthreads();
    if (!is_set) cells[i] = cells[distance == 0 ? 0 : i - distance];
}
