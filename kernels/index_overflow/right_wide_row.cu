// A table has more rows than fit on the GPU, so it is read through a window of a few rows.
// Copies the first columns of each row in the window. One block does one row.
extern "C" __global__ void first_columns(const unsigned char* window, long long window_start,
                                         unsigned first_row, unsigned width, int* out) {
    size_t row = first_row + blockIdx.x;
    unsigned col = threadIdx.x;

    long long position = row * width + col;  // in the whole table
    out[blockIdx.x * blockDim.x + col] = window[position - window_start];
}
