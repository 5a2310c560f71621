// A cellular automaton on bytes and bits: neighbours share words, and never a byte.
// 1 block of 200

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ unsigned char cells[2][200];
    __shared__ bool changed;
    cells[0][i] = a[i] & 1;
    if (i == 0) changed = false;
    for (int step = 0; step < 20; step++) {
        __syncthreads();
        unsigned char* now = cells[step & 1];
        int pattern = now[(i + 199) % 200] * 4 + now[i] * 2 + now[(i + 1) % 200];
        cells[~step & 1][i] = 110 >> pattern & 1;
        if (pattern == 1) changed = true;
    }
    __syncthreads();
    ((unsigned char*)ints)[i] = cells[0][i] + 2 * changed;
}
