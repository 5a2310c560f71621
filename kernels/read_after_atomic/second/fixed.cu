// Each block appends its item to a list, in any order.
extern "C" __global__ void append(const int* items, int* length, int* list) {
    if (threadIdx.x == 0) {
        int place = atomicAdd(length, 1);
        list[place] = items[blockIdx.x];
    }
}
