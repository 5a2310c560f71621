// Adds the two numbers of each row. One block does one row, in a grid of any shape.
extern "C" __global__ void add_pairs(const int* pairs, int* out) {
    int row = blockIdx.y * gridDim.x + blockIdx.x;
    out[row] = pairs[2 * row] + pairs[2 * row + 1];
}
