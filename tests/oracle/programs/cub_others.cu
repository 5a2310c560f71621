// CUB's histogram, discontinuity, exchange, merge sort and warp primitives.
// 2 blocks of 64
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
struct Differs { __device__ bool operator()(int p, int q) const { return p != q; } };
struct Less { __device__ bool operator()(int p, int q) const { return p < q; } };

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    using Histogram = cub::BlockHistogram<int, 64, 2, 16, cub::BLOCK_HISTO_ATOMIC>;
    using Heads = cub::BlockDiscontinuity<int, 64>;
    using Exchange = cub::BlockExchange<int, 64, 2>;
    using Sort = cub::BlockMergeSort<int, 64, 2>;
    __shared__ Histogram::TempStorage histogram;
    __shared__ Heads::TempStorage heads;
    __shared__ Exchange::TempStorage exchange;
    __shared__ Sort::TempStorage sort;
    __shared__ cub::WarpReduce<float, 8>::TempStorage eights[8];
    __shared__ cub::WarpScan<int>::TempStorage scans[2];
    __shared__ unsigned bins[16];
    int items[2] = {a[2 * i] & 15, a[2 * i + 1] & 15}, flags[2];
    Histogram(histogram).Histogram(items, bins);
    Sort(sort).Sort(items, Less());
    Heads(heads).FlagHeads(flags, items, Differs());
    Exchange(exchange).BlockedToStriped(items, items);
    if (t < 16) ints[blockIdx.x * 16 + t] = bins[t];
    ints[100 + i] = items[0] + 16 * items[1] + 256 * flags[0] + 512 * flags[1];
    cub::WarpScan<int>(scans[t / 32]).ExclusiveSum(a[i], ints[300 + i]);
    float sum = cub::WarpReduce<float, 8>(eights[t / 8]).Sum(x[i]);
    if (t % 8 == 0) floats[i / 8] = sum;
}
