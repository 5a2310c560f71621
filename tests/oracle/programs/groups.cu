// Cooperative groups: small tiles, tiles of two warps, partitions and scans.
// 2 blocks of 128
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ int ring[128];
    auto block = cg::this_thread_block();
    auto four = cg::tiled_partition<4>(block);
    auto warp = cg::tiled_partition<32>(block);
    auto wide = cg::tiled_partition<64>(block);
    ring[t] = a[i];
    four.sync();
    ints[i] = ring[t ^ 3] + four.shfl_up(a[i], 1) + four.ballot(a[i] > 0);
    ints[256 + i] = cg::inclusive_scan(warp, a[i]);
    ints[512 + i] = cg::reduce(wide, a[i], cg::plus<int>());
    auto side = cg::binary_partition(warp, a[i] < 0);
    ints[768 + i] = side.size() * 100 + side.thread_rank() + cg::reduce(side, a[i], cg::less<int>());
    auto alike = cg::labeled_partition(warp, a[i] & 3);
    ints[1024 + i] = alike.shfl(i, 0);
    if (a[i] & 1) {
        auto here = cg::coalesced_threads();
        if (here.thread_rank() == 0) atomicAdd(&ints[2000], here.size());
    }
    floats[i] = cg::reduce(warp, x[i], cg::greater<float>()) + warp.shfl_xor((double)x[i], 5);
}
