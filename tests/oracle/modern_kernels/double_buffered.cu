// c = a b with wmma. A block makes 64 by 64 of c, and copies the next tiles while it multiplies.
#include <cstdio>
#include <vector>

#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda::wmma;

constexpr int TILE = 64, DEPTH = 32, PAD = 8;

__global__ void run(const half* a, const half* b, float* c, int n) {
    __shared__ __align__(32) half left[2][TILE][DEPTH + PAD], right[2][DEPTH][TILE + PAD];
    int top = blockIdx.y * TILE, side = blockIdx.x * TILE, warp = threadIdx.x / 32;
    int down = warp / 2 * 32, across = warp % 2 * 32;
    auto fetch = [&](int stage, int k) {
        for (int i = 8 * threadIdx.x; i < TILE * DEPTH; i += 8 * blockDim.x) {
            __pipeline_memcpy_async(&left[stage][i / DEPTH][i % DEPTH], a + (top + i / DEPTH) * n + k + i % DEPTH, 16);
            __pipeline_memcpy_async(&right[stage][i / TILE][i % TILE], b + (k + i / TILE) * n + side + i % TILE, 16);
        }
    };
    fragment<accumulator, 16, 16, 16, float> sums[2][2];
    for (int i = 0; i < 4; i++) fill_fragment(sums[i / 2][i % 2], 0.0f);
    fetch(0, 0);
    __pipeline_commit();
    for (int k = 0, stage = 0; k < n; k += DEPTH, stage ^= 1) {
        if (k + DEPTH < n) fetch(stage ^ 1, k + DEPTH);
        __pipeline_commit();  // even an empty group
        __pipeline_wait_prior(1);
        __syncthreads();  // all copies have landed
        for (int step = 0; step < DEPTH; step += 16) {
            fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
            fragment<matrix_b, 16, 16, 16, half, row_major> columns[2];
            for (int i = 0; i < 2; i++) {
                load_matrix_sync(rows[i], &left[stage][down + 16 * i][step], DEPTH + PAD);
                load_matrix_sync(columns[i], &right[stage][step][across + 16 * i], TILE + PAD);
            }
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++) mma_sync(sums[i][j], rows[i], columns[j], sums[i][j]);
        }
        __syncthreads();  // the stage is free again
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            store_matrix_sync(c + (top + down + 16 * i) * n + side + across + 16 * j, sums[i][j], n, mem_row_major);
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
    run<<<dim3(n / TILE, n / TILE), 128>>>(in, in + count, out, n);
    std::vector<float> results(count);
    cudaError_t error = cudaMemcpy(results.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; i += 1021) printf("%d %.6f\n", i, results[i]);
    cudaFree(in);
    cudaFree(out);
    return error != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
