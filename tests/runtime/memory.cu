// Allocating, freeing, and asking about memory.
#include "probe.cuh"

__device__ char symbol[1024];

char* p;
size_t pitch;
unsigned flags;

char* registered(size_t bytes = 4096) {
    char* memory = in_pageable(bytes);
    cudaHostRegister(memory, bytes, cudaHostRegisterDefault);
    return memory;
}

char* in_pool() {
    char* memory;
    cudaMallocAsync(&memory, 1024, 0);
    cudaDeviceSynchronize();
    return memory;
}

char* symbol_address() {
    void* address;
    cudaGetSymbolAddress(&address, symbol);
    return (char*)address;
}

char* freed(char* memory, cudaError_t (*free_it)(void*)) {
    free_it(memory);
    return memory;
}

const struct {
    const char* name;
    char* (*make)();
} KINDS[] = {
    {"null", []() -> char* { return nullptr; }},
    {"device", [] { return on_device(); }},
    {"device + 16", [] { return on_device() + 16; }},
    {"freed device", [] { return freed(on_device(), cudaFree); }},
    {"pool", in_pool},
    {"pool + 16", [] { return in_pool() + 16; }},
    {"freed pool", [] { return freed(in_pool(), cudaFree); }},
    {"pinned", [] { return in_pinned(); }},
    {"pinned + 16", [] { return in_pinned() + 16; }},
    {"freed pinned", [] { return freed(in_pinned(), cudaFreeHost); }},
    {"registered", [] { return registered(); }},
    {"registered + 16", [] { return registered() + 16; }},
    {"unregistered", [] { return freed(registered(), cudaHostUnregister); }},
    {"pageable", [] { return in_pageable(); }},
    {"symbol", [] { return symbol; }},
    {"symbol's address", symbol_address},
};

void device_memory() {
    topic("cudaMalloc");
    PROBE(cudaMalloc(out(p), 1)).SEE(p).SEE(uintptr_t(p) % 512);
    PROBE(cudaMalloc(out(p), 1000)).SEE(p).SEE(uintptr_t(p) % 512);
    PROBE(cudaMalloc(out(p), 0)).SEE(p);
    PROBE(cudaMalloc(out(p), TOO_MUCH)).SEE(p);
    PROBE(cudaMalloc(out(p), -4)).SEE(p);
    PROBE(cudaMalloc((void**)nullptr, 16));
    PROBE(cudaMalloc((void**)nullptr, 0));

    topic("cudaMallocPitch and cudaMalloc3D");
    for (size_t width : {1, 100, 512, 513, 1024, 4000, 70000})
        PROBE(cudaMallocPitch(out(p), out(pitch), width, 3)).SEE(width).SEE(pitch);
    PROBE(cudaMallocPitch(out(p), out(pitch), 100, 1)).SEE(p).SEE(pitch);
    PROBE(cudaMallocPitch(out(p), out(pitch), 0, 3)).SEE(p).SEE(pitch);
    PROBE(cudaMallocPitch(out(p), out(pitch), 100, 0)).SEE(p).SEE(pitch);
    PROBE(cudaMallocPitch(out(p), out(pitch), 1 << 25, 1 << 25)).SEE(p).SEE(pitch);
    PROBE(cudaMallocPitch(out(p), out(pitch), TOO_MUCH, 1)).SEE(p).SEE(pitch);
    PROBE(cudaMallocPitch(out(p), nullptr, 100, 3)).SEE(p);
    PROBE(cudaMallocPitch((void**)nullptr, out(pitch), 100, 3)).SEE(pitch);
    cudaPitchedPtr box;
    for (cudaExtent size : {cudaExtent{100, 3, 2}, {600, 1, 1}, {0, 3, 2}, {100, 0, 2}, {100, 3, 0},
                            {1 << 20, 1 << 15, 1 << 15}})
        PROBE(cudaMalloc3D(out(box), size)).SEE(size.width).SEE(size.height).SEE(size.depth)
            .SEE(box.ptr).SEE(box.pitch).SEE(box.xsize).SEE(box.ysize);
    PROBE(cudaMalloc3D(nullptr, {100, 3, 2}));

    topic("cudaMemGetInfo");
    size_t unused, total;
    PROBE(cudaMemGetInfo(&unused, &total)).SEE(0 < unused && unused < total);
    PROBE(cudaMemGetInfo(nullptr, &total));
    PROBE(cudaMemGetInfo(&unused, nullptr));
    PROBE(cudaMemGetInfo(nullptr, nullptr));
}

void pinned_memory() {
    topic("cudaMallocHost and cudaHostAlloc");
    PROBE(cudaMallocHost((void**)out(p), 1)).SEE(p).SEE(uintptr_t(p) % 512);
    PROBE(cudaHostGetFlags(out(flags), p)).SEE(flags);
    PROBE(cudaMallocHost((void**)out(p), 0)).SEE(p);
    PROBE(cudaMallocHost((void**)out(p), TOO_MUCH)).SEE(p);
    PROBE(cudaMallocHost((void**)out(p), -4)).SEE(p);
    PROBE(cudaMallocHost((void**)nullptr, 16));
    PROBE(cudaHostAlloc(out(p), 0, 0)).SEE(p);
    PROBE(cudaHostAlloc(out(p), TOO_MUCH, 0)).SEE(p);
    PROBE(cudaHostAlloc((void**)nullptr, 16, 0));
    for (unsigned given : {0, 1, 2, 4, 7}) {
        PROBE(cudaHostAlloc(out(p), 16, given)).SEE(given).SEE(p);
        PROBE(cudaHostGetFlags(out(flags), p)).SEE(flags);
    }
    PROBE(cudaHostAlloc(out(p), 16, 8)).SEE(p);
    PROBE(cudaHostAlloc(out(p), 16, 0x100)).SEE(p);
    char* pinned = in_pinned();
    PROBE(cudaHostGetFlags(nullptr, pinned));
    PROBE(cudaHostGetDevicePointer(out(p), pinned, 1)).SEE(p);
    PROBE(cudaHostGetDevicePointer((void**)nullptr, pinned, 0));

    topic("cudaHostRegister");
    for (unsigned given : {0, 1, 2, 3, 8, 16, 0x100}) {
        char* pageable = in_pageable();
        PROBE(cudaHostRegister(pageable, 4096, given)).SEE(given);
        PROBE(cudaHostGetFlags(out(flags), pageable)).SEE(flags);
    }
    char* pages = in_pageable(4 * 4096);
    PROBE(cudaHostRegister(pages, 0, 0));
    PROBE(cudaHostRegister(pages + 100, 100, 0));
    PROBE(cudaHostRegister(pages + 100, 100, 0));
    PROBE(cudaHostRegister(pages + 150, 100, 0));
    PROBE(cudaHostRegister(pages, 4096, 0));
    PROBE(cudaHostRegister(pages + 200, 100, 0));
    PROBE(cudaHostRegister(pages + 4096, 4096, 0));
    PROBE(cudaHostGetDevicePointer(out(p), pages + 199, 0)).SEE(p);
    PROBE(cudaHostGetDevicePointer(out(p), pages + 1000, 0)).SEE(p);
    PROBE(cudaHostUnregister(pages));
    PROBE(cudaHostUnregister(pages + 100));
    PROBE(cudaHostRegister(nullptr, 16, 0));
    PROBE(cudaHostRegister(in_pinned(), 16, 0));
    PROBE(cudaHostRegister(on_device(), 16, 0));
}

void pool_memory() {
    topic("cudaMallocAsync and the default pool");
    cudaStream_t stream = new_stream();
    cudaMemPool_t pool, current;
    uint64_t value;
    PROBE(cudaDeviceGetDefaultMemPool(out(pool), 1)).SEE(pool);
    PROBE(cudaDeviceGetDefaultMemPool(nullptr, 0));
    PROBE(cudaDeviceGetDefaultMemPool(out(pool), 0)).SEE(pool);
    PROBE(cudaDeviceGetMemPool(out(current), 0)).SEE(current == pool);
    PROBE(cudaDeviceSetMemPool(0, pool));
    auto show_attributes = [&](int first, int last) {
        for (int attribute = first; attribute <= last; attribute++) {
            value = 0;
            PROBE(cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(attribute), &value))
                .SEE(attribute).SEE(value);
        }
    };
    show_attributes(0, 9);
    PROBE(cudaMallocAsync(out(p), 1000, stream)).SEE(p).SEE(uintptr_t(p) % 512);
    PROBE(cudaStreamSynchronize(stream));
    show_attributes(cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrUsedMemHigh);
    PROBE(cudaFreeAsync(p, stream));
    PROBE(cudaFreeAsync(p, stream));
    PROBE(cudaStreamSynchronize(stream));
    show_attributes(cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrUsedMemHigh);
    for (uint64_t given : {1, 0})
        for (int attribute = 0; attribute <= 9; attribute++)
            PROBE(cudaMemPoolSetAttribute(pool, cudaMemPoolAttr(attribute), &given))
                .SEE(attribute).SEE(given);
    value = UINT64_MAX;
    PROBE(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
    PROBE(cudaMallocFromPoolAsync((void**)out(p), 1000, pool, stream)).SEE(p);
    PROBE(cudaFreeAsync(p, 0));
    PROBE(cudaDeviceSynchronize());
    show_attributes(1, 8);
    PROBE(cudaMemPoolTrimTo(pool, 0));
    show_attributes(cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrReservedMemCurrent);
    PROBE(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, nullptr));
    PROBE(cudaMemPoolGetAttribute(nullptr, cudaMemPoolAttrReleaseThreshold, &value));
    PROBE(cudaMemPoolDestroy(pool));
    PROBE(cudaMallocAsync(out(p), 0, stream)).SEE(p);
    PROBE(cudaMallocAsync(out(p), TOO_MUCH, stream)).SEE(p);
    PROBE(cudaMallocAsync((void**)nullptr, 16, stream));
}

void each_kind_of_pointer() {
    for (auto kind : KINDS) {
        topic(kind.name);
        char* memory = kind.make();
        cudaPointerAttributes found;
        PROBE(cudaPointerGetAttributes(out(found), memory)).SEE(found.type).SEE(found.device)
            .SEE(found.devicePointer).SEE(found.devicePointer == memory)
            .SEE(found.hostPointer).SEE(found.hostPointer == memory);
        PROBE(cudaHostGetDevicePointer(out(p), memory, 0)).SEE(p).SEE(p == memory);
        PROBE(cudaHostGetFlags(out(flags), memory)).SEE(flags);
        PROBE(cudaFree(kind.make()));
        PROBE(cudaFreeHost(kind.make()));
        PROBE(cudaHostUnregister(kind.make()));
        PROBE(cudaFreeAsync(kind.make(), 0));
        PROBE(cudaDeviceSynchronize());
    }
    topic("cudaPointerGetAttributes");
    PROBE(cudaPointerGetAttributes(nullptr, on_device()));
    cudaPointerAttributes found;
    PROBE(cudaPointerGetAttributes(out(found), on_device(1000) + 999)).SEE(found.type);
    PROBE(cudaPointerGetAttributes(out(found), on_device(1000) + 1000)).SEE(found.type);
}

int main() {
    device_memory();
    pinned_memory();
    pool_memory();
    each_kind_of_pointer();
}
