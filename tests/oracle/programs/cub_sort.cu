// CUB: load, sort by key, and store, through one union of temporary storage.
// 2 blocks of 64
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int first = blockIdx.x * 256;
    using Load = cub::BlockLoad<float, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<float, 64, 4, int>;
    using Store = cub::BlockStore<int, 64, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union { Load::TempStorage load; Sort::TempStorage sort; Store::TempStorage store; } room;
    float keys[4];
    int values[4];
    Load(room.load).Load(x + first, keys, 250, 9.0f);
    cub::LoadDirectBlockedVectorized(threadIdx.x, const_cast<int*>(a) + first, values);
    __syncthreads();
    Sort(room.sort).Sort(keys, values);
    __syncthreads();
    Store(room.store).Store(ints + first, values, 250);
    cub::StoreDirectBlocked(threadIdx.x, floats + first, keys);
}
