// Searches whose loops end on what they load: binary search, and following links.
// 4 blocks of 64

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int low = 0, high = 4096;
    while (low < high) {
        int middle = (low + high) / 2;
        if (a[middle] < a[i]) low = middle + 1;
        else high = middle;
    }
    int at = i, hops = 0;
    while (a[at] % 11 != 0 && hops < 600) at = (at * 5 + a[at] + 1000) % 4096, hops++;
    ints[i] = low * 1000 + hops;
}
