// cuda::barrier: split arrivals, parities, dropping out, and copies of every alignment.
// 2 blocks of 96
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ __align__(16) int ring[96], bulk[192], single[96], last[96];
    __shared__ char bytes[50];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ __mbarrier_t plain;
    auto block = cg::this_thread_block();
    if (t == 0) init(&barrier, 96), __mbarrier_init(&plain, 96);
    block.sync();

    for (int n = 0; n < 3; n++) {
        ring[t] = a[96 * n + t];
        auto token = barrier.arrive();
        floats[i] += x[n];
        barrier.wait(static_cast<decltype(token)&&>(token));
        ints[i] = 3 * ints[i] + ring[(t + 40) % 96];
        (void)barrier.arrive();
        barrier.wait_parity(true);
    }
    for (int n = 0; n < 2; n++) {
        cuda::memcpy_async(block, bulk, a + 192 * n, cuda::aligned_size_t<16>(sizeof bulk), barrier);
        cuda::memcpy_async(&single[t], a + i + n, sizeof(int), barrier);
        cuda::memcpy_async(block, bytes, (const char*)a + n, sizeof bytes, barrier);
        barrier.arrive_and_wait();
        ints[256 * (n + 1) + i] = bulk[191 - 2 * t] + single[95 - t] + bytes[t % 50];
        barrier.arrive_and_wait();
    }

    __pipeline_memcpy_async(&last[t], a + 1000 + i, 4);
    __pipeline_arrive_on(&plain);
    auto token = __mbarrier_arrive(&plain);
    while (!__mbarrier_test_wait(&plain, token)) {}
    ints[768 + i] = last[95 - t];

    ring[t] = -t;
    if (t >= 40) return barrier.arrive_and_drop();
    barrier.arrive_and_wait();
    barrier.arrive_and_wait();
    ints[1024 + i] = ring[95 - t];
}
