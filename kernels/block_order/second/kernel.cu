// Shifts all values so that the lowest becomes 0. The two flags choose the steps to take.
extern "C" __global__ void shift_down(int* values, int* lowest, bool find, bool subtract) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (find) atomicMin(lowest, values[i]);
    __syncthreads();
    if (subtract) values[i] -= *lowest;
}
