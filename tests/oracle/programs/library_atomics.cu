// cuda::atomic and cuda::atomic_ref at several scopes and orders, and a lock made of them.
// 4 blocks of 64
#include <cuda/atomic>
__device__ cuda::atomic<int, cuda::thread_scope_device> turn{0}, tickets{0};

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cuda::atomic_ref<int, cuda::thread_scope_system>(ints[0]).fetch_add(a[i]);
    cuda::atomic_ref<int, cuda::thread_scope_device>(ints[1]).fetch_max(a[i], cuda::memory_order_relaxed);
    cuda::atomic_ref<float, cuda::thread_scope_block>(floats[blockIdx.x]).fetch_add(a[i]);
    cuda::atomic_ref<int, cuda::thread_scope_device> product(ints[2]);
    int seen = product.load(cuda::memory_order_relaxed);
    while (!product.compare_exchange_weak(seen, seen ^ a[i])) {}
    if (t % 32 == 0) {
        int mine = tickets.fetch_add(1, cuda::memory_order_relaxed);
        while (turn.load(cuda::memory_order_relaxed) != mine) {}
        cuda::atomic_thread_fence(cuda::memory_order_acquire, cuda::thread_scope_device);
        ints[3] += a[i];
        turn.store(mine + 1, cuda::memory_order_release);
    }
}
