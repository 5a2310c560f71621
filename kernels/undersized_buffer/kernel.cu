// Copies the positive values into `kept`, in any order, and leaves their number in `cursor`.
extern "C" __global__ void keep_positive(const int* values, int* counts, int* cursor, int* kept) {
    __shared__ int found, start;
    if (threadIdx.x == 0) found = 0;
    __syncthreads();

    int value = values[blockIdx.x * blockDim.x + threadIdx.x];
    int place = value > 0 ? atomicAdd(&found, 1) : -1;
    __syncthreads();

    if (threadIdx.x == 0) {
        counts[blockIdx.x] = found;        // for a later kernel
        start = atomicAdd(cursor, found);  // reserves this block's part of `kept`
    }
    __syncthreads();

    if (value > 0) kept[start + place] = value;
}
