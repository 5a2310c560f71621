// Mutual recursion, and a quicksort of a local array.
// 2 blocks of 33
__device__ bool is_odd(unsigned n);
__device__ bool is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
__device__ bool is_odd(unsigned n) { return n != 0 && is_even(n - 1); }
struct Split { int below, above; double pivot; };
__device__ Split quicksort(float* v, int low, int high) {
    if (low >= high) return {0, 0, 0};
    float pivot[1] = {v[high]};
    int edge = low;
    for (int k = low; k <= high; k++)
        if (v[k] <= pivot[0]) { float held = v[k]; v[k] = v[edge]; v[edge++] = held; }
    Split left = quicksort(v, low, edge - 2), right = quicksort(v, edge, high);
    return {left.below + 1, right.above + 1, pivot[0]};
}

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v[6];
    for (int k = 0; k < 6; k++) v[k] = x[6 * i + k];
    Split top = quicksort(v, 0, 5);
    for (int k = 0; k < 6; k++) floats[6 * i + k] = v[k] + top.pivot;
    ints[i] = is_even(a[i] & 7) + 2 * top.below + 32 * top.above;
}
