// out = (x - mean) / deviation * gain + shift along rows of n, which is even. The first row of
// `learned` is the gain, and the second the shift. A block takes a row, two halves at a time.
#include <cstdio>
#include <vector>

#include <cuda_fp16.h>

constexpr int WARPS = 4;

__device__ float block_sum(float value) {
    __shared__ float of_warp[WARPS];
    for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();  // every warp has its part
    float sum = 0;
    for (int warp = 0; warp < WARPS; warp++) sum += of_warp[warp];
    __syncthreads();  // the parts are free again
    return sum;
}

__global__ void run(const half* x, const half* learned, float* out, int n) {
    const half2 *row = (const half2*)(x + blockIdx.x * n), *gains = (const half2*)learned;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < n / 2; i += blockDim.x) sum += __low2float(row[i]) + __high2float(row[i]);
    float mean = block_sum(sum) / n;
    for (int i = threadIdx.x; i < n / 2; i += blockDim.x) {
        float2 pair = __half22float2(row[i]);
        squares += (pair.x - mean) * (pair.x - mean) + (pair.y - mean) * (pair.y - mean);
    }
    float scale = rsqrtf(block_sum(squares) / n + 1e-5f);
    for (int i = threadIdx.x; i < n / 2; i += blockDim.x) {
        float2 pair = __half22float2(row[i]), gain = __half22float2(gains[i]), shift = __half22float2(gains[n / 2 + i]);
        ((float2*)(out + blockIdx.x * n))[i] =
            make_float2((pair.x - mean) * scale * gain.x + shift.x, (pair.y - mean) * scale * gain.y + shift.y);
    }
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
