// Compare-and-swap loops: a float maximum, and a hash set with linear probing.
// 4 blocks of 64
__device__ void atomic_max(float* at, float value) {
    int old = *(int*)at, assumed;
    do {
        assumed = old;
        old = atomicCAS((int*)at, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
    } while (old != assumed);
}
__device__ int table[512];

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomic_max(&floats[i % 3], x[i]);
    int key = (a[i] & 127) + 1;
    for (int slot = key * 37 % 512;; slot = (slot + 1) % 512) {
        int found = atomicCAS(&table[slot], 0, key);
        if (found == 0) atomicAdd(&ints[0], 1);
        if (found == 0 || found == key) break;
    }
}
