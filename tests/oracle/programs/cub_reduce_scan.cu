// CUB's block reduction and scan, whole and partial, with each algorithm.
// 3 blocks of 96
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
struct Larger { __device__ int operator()(int p, int q) const { return p > q ? p : q; } };

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    using Reduce = cub::BlockReduce<int, 96>;
    using Raking = cub::BlockReduce<int, 96, cub::BLOCK_REDUCE_RAKING>;
    using Commutative = cub::BlockReduce<int, 96, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;
    using Scan = cub::BlockScan<int, 96>;
    using WarpScans = cub::BlockScan<float, 96, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Reduce::TempStorage r1, r2, r3;
    __shared__ Raking::TempStorage r4;
    __shared__ Commutative::TempStorage r5;
    __shared__ Scan::TempStorage s1, s2, s3;
    __shared__ WarpScans::TempStorage s4;
    int partial;
    if (t < 70) partial = a[i];
    int results[] = {Reduce(r1).Sum(a[i]), Reduce(r2).Reduce(partial, Larger(), 70), Reduce(r3).Sum(partial, 70),
                     Raking(r4).Reduce(partial, Larger(), 70), Commutative(r5).Sum(a[i])};
    if (t == 0) for (int k = 0; k < 5; k++) ints[blockIdx.x * 5 + k] = results[k];
    int total, highest;
    Scan(s1).ExclusiveSum(a[i], ints[100 + i], total);
    Scan(s2).InclusiveScan(a[i], ints[400 + i], Larger());
    Scan(s3).ExclusiveScan(a[i], highest, Larger());
    if (t > 0) ints[700 + i] = highest + total;
    WarpScans(s4).InclusiveSum(x[i], floats[i]);
}
