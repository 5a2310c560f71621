// Mistakes that end a process or leave a lasting error. The argument names a case; with none, the
// program lists them.
#include "probe.cuh"

#include <cassert>

__device__ int symbol;
__global__ void store(int* to) { *to = 1; }
__global__ void require(int value) { assert(value > 0); }
__global__ void trap() { __trap(); }
__global__ void speak_and_store(int* to) {
    printf("the kernel speaks\n");
    *to = 1;
}

int number, *device, *pinned;
float time_taken;
void* memory;
cudaStream_t stream;
cudaEvent_t event;

void calls_after_a_fault() {
    cudaDeviceProp card;
    cudaFuncAttributes function;
    cudaPointerAttributes pointer;
    cudaStream_t another_stream;
    cudaEvent_t another_event;
    cudaMemPool_t pool;
    size_t size;
    unsigned flags;
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    PROBE(cudaGetDevice(&number));
    PROBE(cudaGetDeviceCount(&number));
    PROBE(cudaSetDevice(0));
    PROBE(cudaSetDevice(99));
    PROBE(cudaGetDeviceProperties(&card, 0));
    PROBE(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
    PROBE(cudaDeviceCanAccessPeer(&number, 0, 0));
    PROBE(cudaGetDeviceFlags(&flags));
    PROBE(cudaSetDeviceFlags(0));
    PROBE(cudaRuntimeGetVersion(&number));
    PROBE(cudaDriverGetVersion(&number));
    PROBE(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    PROBE(cudaDeviceSetLimit(cudaLimitStackSize, 1024));
    PROBE(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    PROBE(cudaDeviceGetStreamPriorityRange(&number, &number));
    PROBE(cudaDeviceGetDefaultMemPool(&pool, 0));
    PROBE(cudaMemGetInfo(&size, &size));
    PROBE(cudaMalloc(out(memory), 16)).SEE(memory);
    PROBE(cudaMalloc(out(memory), 0)).SEE(memory);
    PROBE(cudaMallocHost(out(memory), 16)).SEE(memory);
    PROBE(cudaMallocAsync(out(memory), 16, stream)).SEE(memory);
    PROBE(cudaHostRegister(in_pageable(), 4096, 0));
    PROBE(cudaHostGetDevicePointer(&memory, pinned, 0));
    PROBE(cudaPointerGetAttributes(&pointer, device));
    PROBE(cudaMemcpy(out(number), device, 4, cudaMemcpyDeviceToHost)).SEE(number);
    PROBE(cudaMemcpy(out(number), pinned, 4, cudaMemcpyHostToHost)).SEE(number);
    PROBE(cudaMemcpy(device, pinned, 0, cudaMemcpyHostToDevice));
    PROBE(cudaMemcpy(device, pinned, 4, cudaMemcpyKind(7)));
    PROBE(cudaMemcpyAsync(device, pinned, 4, cudaMemcpyHostToDevice, stream));
    PROBE(cudaMemset(device, 0, 4));
    PROBE(cudaMemcpyToSymbol(symbol, pinned, 4));
    PROBE(cudaGetSymbolAddress(&memory, symbol));
    PROBE(cudaGetSymbolSize(&size, symbol));
    LAUNCH(store<<<1, 1>>>(device));
    LAUNCH(store<<<0, 1>>>(device));
    PROBE(cudaFuncGetAttributes(&function, store));
    PROBE(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 0));
    PROBE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, store, 32, 0));
    PROBE(cudaStreamCreate(&another_stream));
    PROBE(cudaStreamGetFlags(stream, &flags));
    PROBE(cudaStreamQuery(stream));
    PROBE(cudaStreamSynchronize(stream));
    PROBE(cudaStreamWaitEvent(stream, event));
    PROBE(cudaLaunchHostFunc(stream, [](void*) {}, nullptr));
    PROBE(cudaEventCreate(&another_event));
    PROBE(cudaEventQuery(event));
    PROBE(cudaEventSynchronize(event));
    PROBE(cudaEventElapsedTime(&time_taken, event, event));
    PROBE(cudaEventRecord(event));
    PROBE(cudaEventDestroy(event));
    PROBE(cudaStreamDestroy(stream));
    PROBE(cudaFree(nullptr));
    PROBE(cudaFree(device));
    PROBE(cudaFreeHost(nullptr));
    PROBE(cudaFreeHost(pinned));
    PROBE(cudaDeviceSynchronize());
    PROBE(cudaDeviceReset());
    PROBE(cudaMalloc(&memory, 16));
    PROBE(cudaSetDevice(0));
    PROBE(cudaDeviceSynchronize());
}

void wait_and_go_on() {
    SHOW(cudaDeviceSynchronize());
    calls_after_a_fault();
}

void wait_twice() {
    PROBE(cudaDeviceSynchronize());
    PROBE(cudaDeviceSynchronize());
}

#define CASE(name, ...) {#name, [] { __VA_ARGS__; }}
#define NO_STREAM(name, ...) CASE(destroyed_stream_##name, cudaStreamDestroy(stream); __VA_ARGS__)
#define NO_EVENT(name, ...) CASE(destroyed_event_##name, cudaEventDestroy(event); __VA_ARGS__)
#define RESET(name, ...) CASE(reset_##name, cudaDeviceReset(); __VA_ARGS__)

const struct {
    const char* name;
    void (*run)();
} CASES[] = {
    CASE(illegal_address, store<<<1, 1>>>(nullptr); wait_and_go_on()),
    CASE(failed_assert, require<<<1, 2>>>(0); wait_and_go_on()),
    CASE(trap, trap<<<1, 1>>>(); wait_and_go_on()),
    CASE(misaligned_address, store<<<1, 1>>>((int*)((char*)device + 1)); wait_twice()),
    CASE(pageable_argument, store<<<1, 1>>>(&number); wait_twice()),
    CASE(printf_before_fault, speak_and_store<<<1, 1>>>(nullptr); wait_twice()),
    CASE(printf_without_wait, speak_and_store<<<1, 1>>>(device); puts("main returns")),
    CASE(fault_met_by_copy, store<<<1, 1>>>(nullptr);
         PROBE(cudaMemcpy(out(number), device, 4, cudaMemcpyDeviceToHost)).SEE(number)),
    CASE(fault_met_by_free, store<<<1, 1>>>(nullptr); PROBE(cudaFree(device))),
    CASE(fault_met_by_reset, store<<<1, 1>>>(nullptr); PROBE(cudaDeviceReset())),
    CASE(fault_never_met, store<<<1, 1>>>(nullptr)),
    CASE(host_reads_device, SHOW(*device)),
    CASE(device_pointer_as_result, PROBE(cudaMalloc((void**)device, 16))),
    CASE(device_pointer_in_argument_table, PROBE(cudaLaunchKernel(store, 1, 1, (void**)&device))),
    CASE(null_in_argument_table, PROBE(cudaLaunchKernel(store, 1, 1, &memory))),
    CASE(null_launch_config, PROBE(cudaLaunchKernelExC(nullptr, (const void*)store, &memory))),
    CASE(null_pool_value, cudaMemPool_t pool; cudaDeviceGetDefaultMemPool(&pool, 0);
         PROBE(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, nullptr))),
    CASE(null_symbol_address, PROBE(cudaGetSymbolAddress(nullptr, symbol))),
    CASE(null_symbol_size, PROBE(cudaGetSymbolSize(nullptr, symbol))),
    CASE(pinned_read_after_free, cudaFreeHost(pinned); SHOW(*pinned)),
    CASE(freed_pointer_with_default_kind, cudaFree(device);
         PROBE(cudaMemcpy(&number, device, 4, cudaMemcpyDefault))),
    NO_STREAM(destroy, PROBE(cudaStreamDestroy(stream))),
    NO_STREAM(synchronize, PROBE(cudaStreamSynchronize(stream))),
    NO_STREAM(query, PROBE(cudaStreamQuery(stream))),
    NO_STREAM(launch, LAUNCH(store<<<1, 1, 0, stream>>>(device))),
    NO_STREAM(copy, PROBE(cudaMemcpyAsync(device, pinned, 4, cudaMemcpyHostToDevice, stream))),
    NO_STREAM(record, PROBE(cudaEventRecord(event, stream))),
    NO_EVENT(destroy, PROBE(cudaEventDestroy(event))),
    NO_EVENT(record, PROBE(cudaEventRecord(event))),
    NO_EVENT(synchronize, PROBE(cudaEventSynchronize(event))),
    NO_EVENT(wait, PROBE(cudaStreamWaitEvent(stream, event))),
    NO_EVENT(elapsed, PROBE(cudaEventElapsedTime(&time_taken, event, event))),
    CASE(stream_never_created, PROBE(cudaStreamSynchronize(*out(stream)))),
    CASE(event_never_created, PROBE(cudaEventRecord(*out(event)))),
    RESET(stream, PROBE(cudaStreamDestroy(stream))),
    RESET(event, PROBE(cudaEventDestroy(event))),
    RESET(pinned, SHOW(*pinned)),
};

int main(int count, char** arguments) {
    for (auto [name, run] : CASES) {
        if (count == 1) puts(name);
        else if (!strcmp(name, arguments[1])) {
            device = (int*)on_device(), pinned = (int*)in_pinned();
            stream = new_stream(), event = new_event();
            cudaEventRecord(event);
            cudaDeviceSynchronize();
            run();
        }
    }
}
