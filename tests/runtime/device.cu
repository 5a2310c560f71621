// Choosing and describing the device, its limits, the last error, and cudaDeviceReset.
#include "probe.cuh"

#include <cuda_profiler_api.h>
#include <thread>

__device__ int initialized = 42;
__global__ void allocate() { free(malloc(16)); }
__global__ void speak() { printf("the kernel speaks\n"); }
__global__ void nothing() {}

int number;
unsigned flags;
size_t size;
cudaDeviceProp card;

void choosing() {
    topic("choosing a device");
    PROBE(cudaGetDeviceFlags(out(flags))).SEE(flags);
    PROBE(cudaGetDeviceCount(out(number))).SEE(number);
    PROBE(cudaGetDeviceCount(nullptr));
    PROBE(cudaGetDevice(out(number))).SEE(number);
    PROBE(cudaGetDevice(nullptr));
    for (int device : {-1, 1, 0}) {
        PROBE(cudaSetDevice(device)).SEE(device);
        PROBE(cudaInitDevice(device, 0, 0));
        PROBE(cudaGetDeviceProperties(&card, device));
        PROBE(cudaDeviceGetAttribute(out(number), cudaDevAttrWarpSize, device)).SEE(number);
        PROBE(cudaDeviceCanAccessPeer(out(number), 0, device)).SEE(number);
        PROBE(cudaDeviceEnablePeerAccess(device, 0));
        PROBE(cudaDeviceDisablePeerAccess(device));
    }
    PROBE(cudaDeviceCanAccessPeer(nullptr, 0, 0));
    PROBE(cudaGetDeviceProperties(nullptr, 0));
    PROBE(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
    PROBE(cudaDeviceGetAttribute(out(number), cudaDeviceAttr(0), 0)).SEE(number);
    PROBE(cudaDeviceGetAttribute(out(number), cudaDeviceAttr(999), 0)).SEE(number);
    cudaDeviceProp wanted = {};
    wanted.major = 99;
    PROBE(cudaChooseDevice(out(number), &wanted)).SEE(number);
    PROBE(cudaChooseDevice(out(number), nullptr)).SEE(number);
    PROBE(cudaChooseDevice(nullptr, &wanted));

    topic("settings");
    for (unsigned given : {1, 2, 3, 4, 7, 8, 16, 0x100, 0}) {
        PROBE(cudaSetDeviceFlags(given)).SEE(given);
        PROBE(cudaGetDeviceFlags(out(flags))).SEE(flags);
    }
    PROBE(cudaGetDeviceFlags(nullptr));
    cudaFuncCache cache;
    cudaSharedMemConfig banks;
    PROBE(cudaDeviceGetCacheConfig(out(cache))).SEE(cache);
    PROBE(cudaDeviceGetSharedMemConfig(out(banks))).SEE(banks);
    for (int given : {0, 1, 2, 3, 4}) {
        PROBE(cudaDeviceSetCacheConfig(cudaFuncCache(given))).SEE(given);
        PROBE(cudaDeviceGetCacheConfig(out(cache))).SEE(cache);
        PROBE(cudaDeviceSetSharedMemConfig(cudaSharedMemConfig(given))).SEE(given);
        PROBE(cudaDeviceGetSharedMemConfig(out(banks))).SEE(banks);
    }
    PROBE(cudaDeviceGetCacheConfig(nullptr));

    topic("versions and the profiler");
    PROBE(cudaRuntimeGetVersion(out(number))).SEE(number == CUDART_VERSION);
    PROBE(cudaDriverGetVersion(out(number))).SEE(number >= CUDART_VERSION);
    PROBE(cudaRuntimeGetVersion(nullptr));
    PROBE(cudaDriverGetVersion(nullptr));
    PROBE(cudaProfilerStop());
    PROBE(cudaProfilerStart());
    PROBE(cudaProfilerStart());
    PROBE(cudaProfilerStop());
}

template <class T> void field(const char* name, T value) { Line(name).is(value); }
template <int N> void field(const char* name, int (&values)[N]) {
    Line line(name);
    const char* axes[] = {"x", "y", "z"};
    for (int axis = 0; axis < N; axis++) line.see(axes[axis], values[axis]);
}
#define FIELD(name) field(#name, card.name)

// Only what an H100 and an H200 have in common, whatever machine they are in.
void describing() {
    topic("properties");
    cudaGetDeviceProperties(&card, 0);
    FIELD(sharedMemPerBlock); FIELD(regsPerBlock); FIELD(warpSize); FIELD(memPitch);
    FIELD(maxThreadsPerBlock); FIELD(maxThreadsDim); FIELD(maxGridSize); FIELD(totalConstMem);
    FIELD(major); FIELD(minor); FIELD(textureAlignment); FIELD(texturePitchAlignment);
    FIELD(multiProcessorCount); FIELD(integrated); FIELD(canMapHostMemory); FIELD(maxTexture1D);
    FIELD(maxTexture1DMipmap); FIELD(maxTexture2D); FIELD(maxTexture2DMipmap);
    FIELD(maxTexture2DLinear); FIELD(maxTexture2DGather); FIELD(maxTexture3D);
    FIELD(maxTexture3DAlt); FIELD(maxTextureCubemap); FIELD(maxTexture1DLayered);
    FIELD(maxTexture2DLayered); FIELD(maxTextureCubemapLayered); FIELD(maxSurface1D);
    FIELD(maxSurface2D); FIELD(maxSurface3D); FIELD(maxSurface1DLayered);
    FIELD(maxSurface2DLayered); FIELD(maxSurfaceCubemap); FIELD(maxSurfaceCubemapLayered);
    FIELD(surfaceAlignment); FIELD(concurrentKernels); FIELD(tccDriver); FIELD(unifiedAddressing);
    FIELD(maxThreadsPerMultiProcessor); FIELD(streamPrioritiesSupported);
    FIELD(globalL1CacheSupported); FIELD(localL1CacheSupported); FIELD(sharedMemPerMultiprocessor);
    FIELD(regsPerMultiprocessor); FIELD(managedMemory); FIELD(hostNativeAtomicSupported);
    FIELD(concurrentManagedAccess); FIELD(computePreemptionSupported);
    FIELD(canUseHostPointerForRegisteredMem); FIELD(cooperativeLaunch);
    FIELD(sharedMemPerBlockOptin); FIELD(directManagedMemAccessFromHost);
    FIELD(maxBlocksPerMultiProcessor); FIELD(accessPolicyMaxWindowSize);
    FIELD(reservedSharedMemPerBlock); FIELD(hostRegisterSupported); FIELD(sparseCudaArraySupported);
    FIELD(hostRegisterReadOnlySupported); FIELD(timelineSemaphoreInteropSupported);
    FIELD(memoryPoolsSupported); FIELD(deferredMappingCudaArraySupported); FIELD(ipcEventSupported);
    FIELD(clusterLaunch); FIELD(unifiedFunctionPointers);

    topic("attributes");
    const int runs[][2] = {{1, 12}, {14, 31}, {35, 35}, {39, 39}, {41, 43}, {45, 49},
                           {51, 83}, {86, 87}, {89, 91}, {95, 95}, {97, 97}, {99, 99},
                           {106, 106}, {109, 109}, {111, 115}, {120, 121}, {125, 126}};
    for (auto [first, last] : runs)
        for (int attribute = first; attribute <= last; attribute++)
            PROBE(cudaDeviceGetAttribute(out(number), cudaDeviceAttr(attribute), 0))
                .SEE(attribute).SEE(number);
}

void limits() {
    topic("limits");
    for (int limit = 0; limit <= cudaLimitMaxL2FetchGranularity; limit++)
        PROBE(cudaDeviceGetLimit(out(size), cudaLimit(limit))).SEE(limit).SEE(size);
    PROBE(cudaDeviceGetLimit(nullptr, cudaLimitStackSize));
    PROBE(cudaDeviceGetLimit(out(size), cudaLimit(99))).SEE(size);
    PROBE(cudaDeviceSetLimit(cudaLimit(99), 1));
    auto set = [](const char* title, cudaLimit limit, std::initializer_list<size_t> sizes) {
        topic(title);
        for (size_t given : sizes) {
            PROBE(cudaDeviceSetLimit(limit, given)).SEE(given);
            PROBE(cudaDeviceGetLimit(out(size), limit)).SEE(size);
        }
    };
    set("the stack", cudaLimitStackSize, {0, 1, 1000, 4096, 1 << 20, TOO_MUCH, 1024});
    set("printf's buffer", cudaLimitPrintfFifoSize, {0, 1000, 1 << 20, 3000001, 1 << 24});
    set("the heap", cudaLimitMallocHeapSize, {0, 1000, 1 << 20, 5000001, 1 << 24});
    set("the depth of waits", cudaLimitDevRuntimeSyncDepth, {4});
    set("pending launches", cudaLimitDevRuntimePendingLaunchCount, {1, 4096});
    set("L2's fetches", cudaLimitMaxL2FetchGranularity, {32, 100, 128, 129, 64});
    topic("limits, after kernels have used them");
    nothing<<<1, 1>>>();
    PROBE(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 23));
    PROBE(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 23));
    allocate<<<1, 1>>>();
    PROBE(cudaDeviceSynchronize());
    PROBE(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 23));
    PROBE(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 24));
    PROBE(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 22));
    speak<<<1, 1>>>();
    PROBE(cudaDeviceSynchronize());
    PROBE(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 24));
    PROBE(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
}

void last_error() {
    topic("the last error");
    void* memory;
    SHOW(cudaSetDevice(99));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaPeekAtLastError());
    SHOW(cudaMalloc(&memory, TOO_MUCH));
    SHOW(cudaPeekAtLastError());
    SHOW((nothing<<<1, 1>>>(), cudaPeekAtLastError()));
    SHOW((nothing<<<0, 1>>>(), cudaDeviceSynchronize()));
    std::thread([] {
        topic("in another thread");
        SHOW(cudaGetLastError());
        SHOW(cudaSetDevice(99));
    }).join();
    topic("in the first thread again");
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    for (int code : {0, 1, 2, 9, 12, 13, 21, 98, 101, 400, 600, 700, 701, 710, 716, 719, 12345})
        SHOW(code).SEE(cudaError_t(code)).SEE(cudaGetErrorString(cudaError_t(code)));
}

void resetting() {
    topic("cudaDeviceReset");
    char *device = on_device(), *pinned = in_pinned(), *registered = in_pageable(), *pooled;
    cudaHostRegister(registered, 4096, 0);
    cudaMallocAsync(&pooled, 16, 0);
    number = 7;
    cudaMemcpyToSymbol(initialized, &number, sizeof number);
    cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 100);
    cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
    cudaSetDevice(99);
    PROBE(cudaDeviceReset());
    PROBE(cudaDeviceReset());
    PROBE(cudaGetDeviceFlags(out(flags))).SEE(flags);
    PROBE(cudaMemcpy(&number, device, 4, cudaMemcpyDeviceToHost));
    PROBE(cudaFree(device));
    PROBE(cudaFreeHost(pinned));
    PROBE(cudaHostUnregister(registered));
    PROBE(cudaFree(pooled));
    PROBE(cudaMemcpyFromSymbol(out(number), initialized, sizeof number)).SEE(number);
    for (int limit = 0; limit <= cudaLimitMallocHeapSize; limit++)
        PROBE(cudaDeviceGetLimit(out(size), cudaLimit(limit))).SEE(limit).SEE(size);
    cudaFuncCache cache;
    PROBE(cudaDeviceGetCacheConfig(out(cache))).SEE(cache);
    LAUNCH(nothing<<<1, 1, 101>>>());
    PROBE(cudaDeviceSynchronize());
}

int main() {
    choosing();
    describing();
    limits();
    last_error();
    resetting();
}
