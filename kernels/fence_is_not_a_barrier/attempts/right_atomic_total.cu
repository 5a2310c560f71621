// Adds up all values in one launch: each block adds up its row, and one block adds up those sums.
// `finished` starts at 0, and is free to use.
extern "C" __global__ void add_all(const int* values, int width, int* row_sums,
                                   unsigned* finished, int* total) {
    if (threadIdx.x != 0) return;  // one thread to a block keeps the example short

    int sum = 0;
    for (int c = 0; c < width; c++) sum += values[blockIdx.x * width + c];
    atomicAdd(total, sum);
}
