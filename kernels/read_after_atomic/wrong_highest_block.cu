// Each block reserves room for its items at a common cursor.
// `total` is to end up as the room that all blocks have reserved.
extern "C" __global__ void reserve(const int* needs, int* cursor, int* starts, int* total) {
    if (threadIdx.x == 0) {
        int need = needs[blockIdx.x];
        int start = atomicAdd(cursor, need);
        starts[blockIdx.x] = start;
        if (blockIdx.x == gridDim.x - 1) *total = *cursor;
    }
}
