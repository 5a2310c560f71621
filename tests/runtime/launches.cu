// Every way to launch, the attributes of functions, and occupancy.
#include "probe.cuh"

__global__ void mark(int* ran) { if (threadIdx.x + blockIdx.x == 0) *ran = 1; }
__global__ void __launch_bounds__(128) bounded(int* ran) { if (threadIdx.x == 0) *ran = 1; }
__global__ void __cluster_dims__(2) paired(int* ran) { if (blockIdx.x == 0) *ran = 1; }
__global__ void tiled(int* ran) {
    __shared__ volatile int tile[1024];
    tile[threadIdx.x] = 1;
    if (threadIdx.x == 0) *ran = tile[0];
}
__global__ void no_arguments() {}
void host_function(int*) {}

constexpr int KB = 1024;
int *flag, count;
void* arguments[] = {&flag};

bool ran() {
    bool marked = value_at(flag);
    cudaMemset(flag, 0, sizeof *flag);
    return marked;
}

cudaLaunchConfig_t* config(dim3 grid, dim3 block, size_t shared = 0,
                           cudaLaunchAttribute attribute = {}) {
    static cudaLaunchAttribute kept;
    static cudaLaunchConfig_t made;
    kept = attribute;
    made = {grid, block, shared, 0, &kept, attribute.id != cudaLaunchAttributeIgnore};
    return &made;
}

cudaLaunchAttribute attribute(int id, int value) {
    cudaLaunchAttribute made = {cudaLaunchAttributeID(id)};
    made.val.cooperative = value;
    return made;
}

cudaLaunchAttribute cluster(unsigned blocks) {
    cudaLaunchAttribute made = {cudaLaunchAttributeClusterDimension};
    made.val.clusterDim = {blocks, 1, 1};
    return made;
}

void each_way(const char* title, void (*kernel)(int*), dim3 grid, dim3 block, size_t shared = 0) {
    topic(title);
    LAUNCH(kernel<<<grid, block, shared>>>(flag)).SEE(ran());
    PROBE(cudaLaunchKernel(kernel, grid, block, arguments, shared)).SEE(ran());
    PROBE(cudaLaunchKernelEx(config(grid, block, shared), kernel, flag)).SEE(ran());
    PROBE(cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared)).SEE(ran());
}
#define EACH_WAY(...) each_way(#__VA_ARGS__, __VA_ARGS__)

void shapes() {
    EACH_WAY(mark, 2, 1024);
    EACH_WAY(mark, 0, 1);
    EACH_WAY(mark, 1, 0);
    EACH_WAY(mark, dim3(1, 1, 0), 1);
    EACH_WAY(mark, -1, 1);
    EACH_WAY(mark, 1u << 31, 1);
    EACH_WAY(mark, dim3(1, 65536), 1);
    EACH_WAY(mark, dim3(1, 1, 65536), 1);
    EACH_WAY(mark, 1, 1025);
    EACH_WAY(mark, 1, dim3(32, 33));
    EACH_WAY(mark, 1, dim3(1, 1, 65));
    EACH_WAY(mark, 1, 1, 48 * KB);
    EACH_WAY(mark, 1, 1, 48 * KB + 1);
    EACH_WAY(mark, 1, 1, -1);
    EACH_WAY(mark, 1, 1, size_t(1) << 32);
    EACH_WAY(tiled, 1, 1, 44 * KB);
    EACH_WAY(tiled, 1, 1, 44 * KB + 1);
    EACH_WAY(bounded, 1, 128);
    EACH_WAY(bounded, 1, 129);
    EACH_WAY(paired, 2, 1);
    EACH_WAY(paired, 3, 1);

    topic("functions and arguments");
    for (bool is_null : {false, true}) {
        const void* wrong = is_null ? nullptr : (const void*)host_function;
        cudaFuncAttributes found;
        PROBE(cudaLaunchKernel(wrong, 1, 1, arguments, 0, 0)).SEE(is_null);
        PROBE(cudaLaunchKernel(wrong, 0, 1, arguments, 0, 0));
        PROBE(cudaLaunchKernelExC(config(1, 1), wrong, arguments));
        PROBE(cudaLaunchCooperativeKernel(wrong, 1, 1, arguments, 0, 0));
        PROBE(cudaFuncGetAttributes(&found, wrong));
        PROBE(cudaFuncSetAttribute(wrong, cudaFuncAttributeMaxDynamicSharedMemorySize, 0));
        PROBE(cudaFuncSetCacheConfig(wrong, cudaFuncCachePreferL1));
        PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, wrong, 32, 0));
    }
    PROBE(cudaLaunchKernel(no_arguments, 1, 1, nullptr));
    PROBE(cudaLaunchKernel(mark, 1, 1, nullptr)).SEE(ran());

    topic("cooperative launches and clusters");
    auto cooperative = attribute(cudaLaunchAttributeCooperative, 1);
    PROBE(cudaLaunchCooperativeKernel(mark, 132, 1, arguments)).SEE(ran());
    PROBE(cudaLaunchCooperativeKernel(mark, 132 * 32 + 1, 1, arguments)).SEE(ran());
    PROBE(cudaLaunchCooperativeKernel(mark, 132 * 2 + 1, 1024, arguments)).SEE(ran());
    PROBE(cudaLaunchCooperativeKernel(mark, 132 * 4 + 1, 1, arguments, 48 * KB)).SEE(ran());
    PROBE(cudaLaunchKernelEx(config(2, 1, 0, cooperative), mark, flag)).SEE(ran());
    PROBE(cudaLaunchKernelEx(config(265, 1024, 0, cooperative), mark, flag)).SEE(ran());
    PROBE(cudaLaunchKernelEx(config(1, 1, 0, attribute(cudaLaunchAttributePriority, -1)), mark, flag))
        .SEE(ran());
    PROBE(cudaLaunchKernelEx(config(1, 1, 0, attribute(999, 1)), mark, flag)).SEE(ran());
    for (unsigned blocks : {0, 1, 2, 3, 8, 16})
        PROBE(cudaLaunchKernelEx(config(16, 1, 0, cluster(blocks)), mark, flag))
            .SEE(blocks).SEE(ran());
    PROBE(cudaLaunchKernelEx(config(4, 1, 0, cluster(4)), paired, flag)).SEE(ran());
}

void show_attributes(const char* title, void (*kernel)(int*)) {
    topic(title);
    cudaFuncAttributes found;
    PROBE(cudaFuncGetAttributes(out(found), kernel)).SEE(found.sharedSizeBytes)
        .SEE(found.constSizeBytes).SEE(found.localSizeBytes).SEE(found.maxThreadsPerBlock)
        .SEE(found.ptxVersion).SEE(found.binaryVersion).SEE(found.cacheModeCA)
        .SEE(found.maxDynamicSharedSizeBytes).SEE(found.preferredShmemCarveout)
        .SEE(found.clusterDimMustBeSet).SEE(found.requiredClusterWidth)
        .SEE(found.requiredClusterHeight).SEE(found.nonPortableClusterSizeAllowed);
}

void occupancy() {
    topic("occupancy");
    for (int threads : {-1, 0, 1, 32, 65, 96, 256, 700, 1024, 1025})
        PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out(count), mark, threads, 0))
            .SEE(threads).SEE(count);
    for (size_t shared : {1, 6272, 6273, 16 * KB, 48 * KB, 48 * KB + 1, 300 * KB})
        PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out(count), mark, 32, shared))
            .SEE(shared).SEE(count);
    PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out(count), tiled, 32, 8 * KB)).SEE(count);
    PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out(count), bounded, 128, 0)).SEE(count);
    PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out(count), bounded, 256, 0)).SEE(count);
    PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, mark, 32, 0));
    for (unsigned flags : {1, 2})
        PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(out(count), mark, 256, 0, flags))
            .SEE(flags).SEE(count);
    int grid, block;
    PROBE(cudaOccupancyMaxPotentialBlockSize(out(grid), out(block), mark)).SEE(grid).SEE(block);
    PROBE(cudaOccupancyMaxPotentialBlockSize(out(grid), out(block), bounded)).SEE(grid).SEE(block);
    PROBE(cudaOccupancyMaxPotentialBlockSize(out(grid), out(block), mark, 40 * KB, 200))
        .SEE(grid).SEE(block);
    PROBE(cudaOccupancyMaxPotentialBlockSize(out(grid), out(block), mark, 300 * KB))
        .SEE(grid).SEE(block);
    PROBE(cudaOccupancyMaxPotentialBlockSize(nullptr, &block, mark));
    size_t shared;
    for (int blocks : {0, 1, 4, 8, 9})
        PROBE(cudaOccupancyAvailableDynamicSMemPerBlock(out(shared), mark, blocks, 256))
            .SEE(blocks).SEE(shared);
}

void attributes() {
    show_attributes("mark", mark);
    show_attributes("bounded", bounded);
    show_attributes("paired", paired);
    show_attributes("tiled", tiled);
    PROBE(cudaFuncGetAttributes(nullptr, tiled));

    topic("setting attributes");
    constexpr auto MOST_SHARED = cudaFuncAttributeMaxDynamicSharedMemorySize;
    for (int bytes : {-1, 0, 223 * KB + 1, 223 * KB})
        PROBE(cudaFuncSetAttribute(tiled, MOST_SHARED, bytes)).SEE(bytes);
    LAUNCH(tiled<<<1, 1, 223 * KB>>>(flag)).SEE(ran());
    LAUNCH(tiled<<<1, 1, 223 * KB + 1>>>(flag)).SEE(ran());
    LAUNCH(mark<<<1, 1, 64 * KB>>>(flag)).SEE(ran());
    PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out(count), tiled, 32, 100 * KB)).SEE(count);
    PROBE(cudaFuncSetAttribute(tiled, MOST_SHARED, 100));
    LAUNCH(tiled<<<1, 1, 100>>>(flag)).SEE(ran());
    LAUNCH(tiled<<<1, 1, 101>>>(flag)).SEE(ran());
    for (int percent : {-2, -1, 0, 101, 100, 50})
        PROBE(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, percent))
            .SEE(percent);
    PROBE(cudaFuncSetAttribute(tiled, cudaFuncAttribute(0), 1));
    PROBE(cudaFuncSetAttribute(tiled, cudaFuncAttribute(99), 1));
    PROBE(cudaFuncSetAttribute(mark, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    PROBE(cudaLaunchKernelEx(config(16, 1, 0, cluster(16)), mark, flag)).SEE(ran());
    for (int given : {0, 1, 2, 3, 4}) {
        PROBE(cudaFuncSetCacheConfig(bounded, cudaFuncCache(given))).SEE(given);
        PROBE(cudaFuncSetSharedMemConfig(bounded, cudaSharedMemConfig(given))).SEE(given);
    }
    show_attributes("tiled, after that", tiled);
}

int main() {
    flag = (int*)on_device();
    shapes();
    occupancy();
    attributes();
}
