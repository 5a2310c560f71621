// out = softmax(x + bias) along rows of n, in one kernel. A block takes a row, and each thread keeps
// a running maximum with the sum that belongs to it, so that the row is read only twice.
#include <cstdio>
#include <vector>

#include <cuda_fp16.h>

constexpr int WARPS = 4;

struct Partial { float top, sum; };

__device__ Partial join(Partial a, Partial b) {
    float top = fmaxf(a.top, b.top);
    if (top == -INFINITY) return a;  // neither has seen a score
    return {top, a.sum * expf(a.top - top) + b.sum * expf(b.top - top)};
}

__global__ void run(const half* x, const half* bias, float* out, int n) {
    __shared__ Partial of_warp[WARPS];
    int start = blockIdx.x * n;
    auto score = [&](int i) { return __half2float(x[start + i]) + __half2float(bias[start + i]); };
    Partial all = {-INFINITY, 0};
    for (int i = threadIdx.x; i < n; i += blockDim.x) all = join(all, {score(i), 1});
    for (int step = 16; step; step /= 2)
        all = join(all, {__shfl_xor_sync(~0u, all.top, step), __shfl_xor_sync(~0u, all.sum, step)});
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = all;
    __syncthreads();  // every warp has its part
    all = of_warp[0];
    for (int warp = 1; warp < WARPS; warp++) all = join(all, of_warp[warp]);
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[start + i] = expf(score(i) - all.top) / all.sum;
}

int main() {
    const int n = 128, count = n * n;
    std::vector<half> given(2 * count);
    for (int i = 0; i < 2 * count; i++) given[i] = __float2half((i * 37 % 101 - 50) / 32.0f);
    half* in;
    float* out;
    cudaMalloc(&in, given.size() * sizeof(half));
    cudaMalloc(&out, count * sizeof(float));
    cudaMemcpy(in, given.data(), given.size() * sizeof(half), cudaMemcpyHostToDevice);
    run<<<n, 128>>>(in, in + count, out, n);
    std::vector<float> results(count);
    cudaError_t error = cudaMemcpy(results.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; i += 1021) printf("%d %.6f\n", i, results[i]);
    cudaFree(in);
    cudaFree(out);
    return error != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
