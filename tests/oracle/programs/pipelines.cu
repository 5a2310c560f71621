// cuda::pipeline: a thread's own, a block's, and one with producers and consumers.
// 2 blocks of 128
#include <cooperative_groups.h>
#include <cuda/pipeline>
namespace cg = cooperative_groups;
using State = cuda::pipeline_shared_state<cuda::thread_scope_block, 2>;

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ __align__(16) int own[2][128], common[2][128], handed[2][64];
    __shared__ State unified, split;
    auto block = cg::this_thread_block();

    auto mine = cuda::make_pipeline();
    for (int next = 0, n = 0; n < 5; n++) {
        for (; next < 5 && next < n + 2; next++) {
            mine.producer_acquire();
            cuda::memcpy_async(&own[next % 2][t], a + 256 * next + i, sizeof(int), mine);
            mine.producer_commit();
        }
        mine.consumer_wait();
        ints[i] = 3 * ints[i] + own[n % 2][t];
        mine.consumer_release();
    }

    auto ours = cuda::make_pipeline(block, &unified);
    for (int next = 0, n = 0; n < 5; n++) {
        for (; next < 5 && next < n + 2; next++) {
            ours.producer_acquire();
            cuda::memcpy_async(block, common[next % 2], a + 128 * next, cuda::aligned_size_t<16>(512), ours);
            ours.producer_commit();
        }
        ours.consumer_wait();
        ints[256 + i] = 3 * ints[256 + i] + common[n % 2][127 - t];
        ours.consumer_release();
    }

    auto role = t % 2 ? cuda::pipeline_role::consumer : cuda::pipeline_role::producer;
    auto theirs = cuda::make_pipeline(block, &split, role);
    for (int n = 0; n < 5; n++) {
        if (t % 2 == 0) {
            theirs.producer_acquire();
            cuda::memcpy_async(&handed[n % 2][t / 2], a + 64 * n + t / 2, sizeof(int), theirs);
            theirs.producer_commit();
        } else {
            theirs.consumer_wait();
            ints[512 + i] = 3 * ints[512 + i] + handed[n % 2][63 - t / 2];
            theirs.consumer_release();
        }
    }
}
