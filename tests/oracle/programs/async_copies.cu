// cp.async: each size, zeros for what is left out, groups, and the libraries that wrap it.
// 2 blocks of 64
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ __align__(16) int quads[4][64][4], pairs[64][2], ones[64];
    __shared__ float row[101];
    auto to = [&](int n) { return (unsigned)__cvta_generic_to_shared(quads[n][t]); };
    __pipeline_memcpy_async(&ones[t], a + i, 4);
    __pipeline_commit();
    __pipeline_memcpy_async(pairs[t], a + 2 * i, 8, 3);
    __pipeline_commit();
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to(0)), "l"(a + 4 * i));
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to(1)), "l"(a + 4 * i), "r"(t % 17));
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }"
                 ::"r"(to(2)), "l"(a + 4 * i), "r"(a[i]));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, 0;" ::"r"(to(3)), "l"(a));
    __pipeline_wait_prior(1);
    ints[i] = ones[t];
    __pipeline_wait_prior(0);
    ints[128 + i] = pairs[t][0] ^ pairs[t][1];
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    for (int n = 0; n < 16; n++) ints[256 + 16 * i + n] = quads[n / 4][63 - t][n % 4];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, row, x + 7 * blockIdx.x, sizeof row);
    cg::wait(block);
    floats[i] = row[100 - t] - row[t];
}
