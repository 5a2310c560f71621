// Each block multiplies its own vector by a lower triangular matrix:
// y[t] = diagonal[t] * x[t] + the sum of column[j] * x[j] over all j < t.
#define MAX_THREADS 1024

__constant__ float diagonal[MAX_THREADS];
__constant__ float column[MAX_THREADS];

extern "C" __global__ void triangular_product(const float* x, float* y) {
    __shared__ float vector[MAX_THREADS];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    __syncthreads();
    vector[t] = x[i];

    float sum = diagonal[t] * vector[t];
    for (int j = 0; j < t; j++) {
        sum += column[j] * vector[j];
    }
    y[i] = sum;
}
