// out = softmax(q kv' / 8) kv for n rows of 64, where one array holds keys and values. A warp takes
// 16 queries, and keeps a running maximum and sum for each while keys stream through shared memory.
#include <cstdio>
#include <vector>

#include <cooperative_groups.h>
#include <cuda/barrier>
#include <mma.h>
using namespace nvcuda::wmma;

constexpr int WIDTH = 64, WARPS = 4;

__global__ void run(const half* q, const half* kv, float* out, int n) {
    __shared__ __align__(32) half keys[16][WIDTH], weights[WARPS][16][16];
    __shared__ __align__(32) float scores[WARPS][16][16], sums[WARPS][16][WIDTH];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cooperative_groups::this_thread_block();
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, first = (blockIdx.y * WARPS + warp) * 16;
    int row = lane / 2, side = lane % 2;
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    block.sync();  // the barrier is ready
    float top = -INFINITY, total = 0;
    for (int i = side; i < WIDTH; i += 2) sums[warp][row][i] = 0;
    for (int start = 0; start < n; start += 16) {
        cuda::memcpy_async(block, keys[0], kv + start * WIDTH, cuda::aligned_size_t<16>(sizeof keys), barrier);
        barrier.arrive_and_wait();  // the keys have landed
        fragment<matrix_a, 16, 16, 16, half, row_major> left;
        fragment<matrix_b, 16, 16, 16, half, col_major> turned;
        fragment<matrix_b, 16, 16, 16, half, row_major> values;
        fragment<accumulator, 16, 16, 16, float> product;
        fill_fragment(product, 0.0f);
        for (int k = 0; k < WIDTH; k += 16) {
            load_matrix_sync(left, q + first * WIDTH + k, WIDTH);
            load_matrix_sync(turned, &keys[0][k], WIDTH);
            mma_sync(product, left, turned, product);
        }
        for (int i = 0; i < product.num_elements; i++) product.x[i] /= 8;
        store_matrix_sync(scores[warp][0], product, 16, mem_row_major);
        __syncwarp();  // the scores are there
        float before = top;
        for (int i = 0; i < 16; i++) top = fmaxf(top, scores[warp][row][i]);
        float shrink = expf(before - top), added = 0;
        for (int i = side; i < 16; i += 2) {
            weights[warp][row][i] = expf(scores[warp][row][i] - top);
            added += __half2float(weights[warp][row][i]);
        }
        total = total * shrink + added + __shfl_xor_sync(~0u, added, 1);
        for (int i = side; i < WIDTH; i += 2) sums[warp][row][i] *= shrink;
        __syncwarp();
        load_matrix_sync(left, weights[warp][0], 16);
        for (int k = 0; k < WIDTH; k += 16) {
            load_matrix_sync(values, &keys[0][k], WIDTH);
            load_matrix_sync(product, &sums[warp][0][k], WIDTH, mem_row_major);
            mma_sync(product, left, values, product);
            store_matrix_sync(&sums[warp][0][k], product, WIDTH, mem_row_major);
        }
        barrier.arrive_and_wait();  // the keys are free again
    }
    for (int i = side; i < WIDTH; i += 2) out[(first + row) * WIDTH + i] = sums[warp][row][i] / total;
}

int main() {
    const int n = 128, count = n * WIDTH;
    std::vector<half> given(2 * count);
    for (int i = 0; i < 2 * count; i++) given[i] = __float2half((i * 37 % 101 - 50) / 32.0f);
    half* in;
    float* out;
    cudaMalloc(&in, given.size() * sizeof(half));
    cudaMalloc(&out, count * sizeof(float));
    cudaMemcpy(in, given.data(), given.size() * sizeof(half), cudaMemcpyHostToDevice);
    run<<<dim3(1, n / 64), 128>>>(in, in + count, out, n);
    std::vector<float> results(count);
    cudaError_t error = cudaMemcpy(results.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; i += 1021) printf("%d %.6f\n", i, results[i]);
    cudaFree(in);
    cudaFree(out);
    return error != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
