// c = a b with ldmatrix and mma.sync. A block makes 64 by 64 of c, and each warp 32 by 32.
#include <cstdio>
#include <vector>

#include <cuda_fp16.h>

constexpr int TILE = 64;

// Rows are 128 bytes long, so their eight parts change places to keep out of each other's banks.
__device__ half* part(half (*tile)[TILE], int row, int n) { return &tile[row][8 * (n ^ row % 8)]; }
__device__ unsigned shared(const half* pointer) { return __cvta_generic_to_shared(pointer); }

__global__ void run(const half* a, const half* b, float* c, int n) {
    __shared__ __align__(16) half left[TILE][TILE], right[TILE][TILE];
    int top = blockIdx.y * TILE, side = blockIdx.x * TILE, lane = threadIdx.x % 32;
    int down = threadIdx.x / 64 * 32, across = threadIdx.x / 32 % 2 * 32;
    float sums[2][4][4] = {};
    for (int k = 0; k < n; k += TILE) {
        for (int i = threadIdx.x; i < 8 * TILE; i += blockDim.x) {
            *(uint4*)part(left, i / 8, i % 8) = *(const uint4*)(a + (top + i / 8) * n + k + i % 8 * 8);
            *(uint4*)part(right, i / 8, i % 8) = *(const uint4*)(b + (k + i / 8) * n + side + i % 8 * 8);
        }
        __syncthreads();  // the tiles are whole
        for (int step = 0; step < TILE; step += 16) {
            unsigned x[2][4], y[4][2];
            for (int i = 0; i < 2; i++)
                asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(x[i][0]), "=r"(x[i][1]), "=r"(x[i][2]), "=r"(x[i][3])
                             : "r"(shared(part(left, down + 16 * i + lane % 16, step / 8 + lane / 16))));
            for (int j = 0; j < 4; j++)
                asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(y[j][0]), "=r"(y[j][1])
                             : "r"(shared(part(right, step + lane, across / 8 + j))));  // lanes from 16 on are ignored
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 4; j++)
                    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                                 : "+f"(sums[i][j][0]), "+f"(sums[i][j][1]), "+f"(sums[i][j][2]), "+f"(sums[i][j][3])
                                 : "r"(x[i][0]), "r"(x[i][1]), "r"(x[i][2]), "r"(x[i][3]), "r"(y[j][0]), "r"(y[j][1]));
        }
        __syncthreads();  // the tiles are free again
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++)
            for (int e = 0; e < 4; e++)
                c[(top + down + 16 * i + e / 2 * 8 + lane / 4) * n + side + across + 8 * j + lane % 4 * 2 + e % 2] = sums[i][j][e];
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
