// Copies, sets and symbols. `arrived()` counts the bytes of `to` that a probe changed.
#include "probe.cuh"

constexpr size_t SIZE = 1000;
constexpr auto H2H = cudaMemcpyHostToHost, H2D = cudaMemcpyHostToDevice,
               D2H = cudaMemcpyDeviceToHost, D2D = cudaMemcpyDeviceToDevice,
               ANY = cudaMemcpyDefault, BAD_KIND = cudaMemcpyKind(7);
constexpr cudaMemcpyKind KINDS[] = {H2H, H2D, D2H, D2D, ANY};

__device__ char to_symbol[SIZE], from_symbol[SIZE];
__device__ int initialized = 42;
__constant__ int constant[4] = {1, 2, 3, 4};

// On the host, a symbol's name means a variable of the host that only stands for it.
enum Side { PAGEABLE, PINNED, DEVICE, SYMBOL };
const char* const SIDES[] = {"pageable", "pinned", "device", "symbol"};
char *targets[4], *sources[4], *to, *from;
Side target;
cudaStream_t stream;

void fill(Side side, char* memory, int value) {
    char bytes[SIZE];
    memset(bytes, value, SIZE);
    if (side == SYMBOL) cudaMemcpyToSymbol((const void*)memory, bytes, SIZE);
    else cudaMemcpy(memory, bytes, SIZE, ANY);
    cudaDeviceSynchronize();
}

int arrived() {
    char bytes[SIZE] = {};
    cudaDeviceSynchronize();
    if (target == SYMBOL) cudaMemcpyFromSymbol(bytes, to_symbol, SIZE);
    else cudaMemcpy(bytes, to, SIZE, ANY);
    int count = 0;
    for (char byte : bytes) count += byte == 7;
    if (count) fill(target, to, 0);
    return count;
}

void between(Side to_side, Side from_side) {
    printf("\n# to %s from %s\n", SIDES[to_side], SIDES[from_side]);
    target = to_side, to = targets[to_side], from = sources[from_side];
}

void into(Side side) {
    printf("\n# to %s\n", SIDES[side]);
    target = side, to = targets[side];
}

// The rows of both sides are 20 bytes apart, and a slice has 5 rows.
cudaPitchedPtr rows(char* memory, size_t pitch = 20, size_t height = 5) {
    return {memory, pitch, pitch, height};
}

cudaMemcpy3DParms* box(cudaPitchedPtr to, cudaPitchedPtr from, cudaExtent extent,
                       cudaMemcpyKind kind, cudaPos to_corner = {}, cudaPos from_corner = {}) {
    static cudaMemcpy3DParms copy;
    copy = {nullptr, from_corner, from, nullptr, to_corner, to, extent, kind};
    return &copy;
}

#define COPY(...) PROBE(__VA_ARGS__).SEE(arrived())

void every_direction() {
    for (Side to_side : {PAGEABLE, PINNED, DEVICE, SYMBOL})
        for (Side from_side : {PAGEABLE, PINNED, DEVICE, SYMBOL}) {
            between(to_side, from_side);
            for (auto kind : KINDS) COPY(cudaMemcpy(to, from, 100, kind)).SEE(kind);
            if (to_side == SYMBOL || from_side == SYMBOL) continue;
            for (auto kind : KINDS) COPY(cudaMemcpyAsync(to, from, 100, kind, stream)).SEE(kind);
            for (auto kind : KINDS) COPY(cudaMemcpy2D(to, 20, from, 30, 10, 4, kind)).SEE(kind);
            for (auto kind : KINDS)
                COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, kind))).SEE(kind);
            COPY(cudaMemcpyPeer(to, 0, from, 0, 100));
        }
}

void sizes() {
    const struct { Side to, from; cudaMemcpyKind kind; } ways[] = {
        {DEVICE, PAGEABLE, H2D}, {PAGEABLE, DEVICE, D2H}, {DEVICE, DEVICE, D2D},
        {DEVICE, PINNED, H2D},   {PINNED, DEVICE, D2H},   {PINNED, PINNED, H2H},
        {PINNED, PAGEABLE, H2H}};
    for (auto [to_side, from_side, kind] : ways) {
        between(to_side, from_side);
        COPY(cudaMemcpy(to, from, SIZE, kind));
        COPY(cudaMemcpy(to + 1, from + 3, 5, kind));
        COPY(cudaMemcpy(to, from, 0, kind));
        COPY(cudaMemcpy(to + 1, from, SIZE, kind));
        COPY(cudaMemcpy(to, from + 1, SIZE, kind));
        COPY(cudaMemcpy(to, from, 4000, kind));
        COPY(cudaMemcpy(to, from, -4, kind));
        COPY(cudaMemcpyAsync(to + 1, from, SIZE, kind, stream));
        COPY(cudaMemcpyAsync(to, from + 1, SIZE, kind, stream));
        COPY(cudaMemcpy(nullptr, from, 100, kind));
        COPY(cudaMemcpy(to, nullptr, 100, kind));
        COPY(cudaMemcpy(nullptr, nullptr, 0, kind));
    }
    between(DEVICE, PAGEABLE);
    COPY(cudaMemcpy(to, from, 100, BAD_KIND));
    COPY(cudaMemcpy(to, from, 0, BAD_KIND));
    COPY(cudaMemcpy(to, from, 0, D2H));
    COPY(cudaMemcpyAsync(to, from, 100, BAD_KIND, stream));
    COPY(cudaMemcpy(to + SIZE, from, 1, H2D));
    COPY(cudaMemcpy(to + SIZE, from, 0, H2D));
    COPY(cudaMemcpy(to + 1, from, SIZE, ANY));
    COPY(cudaMemcpy(nullptr, from, 100, ANY));
    char* freed = on_device();
    cudaFree(freed);
    PROBE(cudaMemcpy(freed, from, 100, H2D));
    PROBE(cudaMemcpy(targets[PAGEABLE], freed, 100, D2H));
    PROBE(cudaMemcpy(to, freed, 100, D2D));
    PROBE(cudaMemcpyAsync(freed, from, 100, H2D, stream));
    PROBE(cudaMemset(freed, 7, 100));
    char* registered = in_pageable();
    cudaHostRegister(registered, 100, 0);
    PROBE(cudaMemcpy(to, registered, 100, H2D));
    PROBE(cudaMemcpy(to, registered, 101, H2D));
    PROBE(cudaMemcpy(registered, to, 101, D2H));
    PROBE(cudaMemset(registered, 0, 100));

    between(DEVICE, DEVICE);
    COPY(cudaMemcpy(to, to, 100, D2D));
    COPY(cudaMemcpy(to + 4, to, 100, D2D));
    COPY(cudaMemcpy(to, to + 4, 100, D2D));
    COPY(cudaMemcpyPeerAsync(to, 0, from, 0, 100, stream));
    COPY(cudaMemcpyPeer(to, 1, from, 0, 100));
    COPY(cudaMemcpyPeer(to, 0, from, -1, 100));
    COPY(cudaMemcpyPeer(to, 1, from, 0, 0));
    COPY(cudaMemcpyPeer(to, 0, from, 0, SIZE + 1));
}

void rows_and_slices() {
    between(DEVICE, PINNED);
    COPY(cudaMemcpy2DAsync(to, 20, from, 30, 10, 4, H2D, stream));
    COPY(cudaMemcpy2D(to, 9, from, 30, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 20, from, 9, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 9, from, 9, 10, 1, H2D));
    COPY(cudaMemcpy2D(to, 0, from, 0, 10, 1, H2D));
    COPY(cudaMemcpy2D(to, 0, from, 0, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 20, from, 30, 0, 4, H2D));
    COPY(cudaMemcpy2D(to, 9, from, 30, 10, 0, H2D));
    COPY(cudaMemcpy2D(to, 330, from, 10, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 331, from, 10, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 10, from, 331, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, TOO_MUCH, from, 10, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, TOO_MUCH, from, 10, 10, 1, H2D));
    COPY(cudaMemcpy2D(nullptr, 20, from, 30, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 20, nullptr, 30, 10, 4, H2D));
    COPY(cudaMemcpy2D(to, 20, from, 30, 10, 4, BAD_KIND));
    COPY(cudaMemcpy3DAsync(box(rows(to), rows(from), {10, 4, 2}, H2D), stream));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {20, 5, 10}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {20, 5, 11}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {21, 4, 2}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {21, 1, 1}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 6, 2}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 6, 1}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {0, 4, 2}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 0}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to, 20, 0), rows(from), {10, 4, 2}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, H2D, {10, 1, 8})));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, H2D, {11, 0, 0})));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, H2D, {0, 2, 0})));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, H2D, {0, 0, 9})));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, H2D, {}, {0, 0, 9})));
    COPY(cudaMemcpy3D(box(rows(nullptr), rows(from), {10, 4, 2}, H2D)));
    COPY(cudaMemcpy3D(box(rows(to), rows(from), {10, 4, 2}, BAD_KIND)));
    COPY(cudaMemcpy3D(nullptr));
}

void sets() {
    for (Side side : {PAGEABLE, PINNED, SYMBOL, DEVICE}) {
        into(side);
        COPY(cudaMemset(to, 7, SIZE));
        COPY(cudaMemset(to, 7, 0));
        COPY(cudaMemset(to + 1, 7, SIZE));
        COPY(cudaMemsetAsync(to, 7, 100, stream));
        COPY(cudaMemset2D(to, 20, 7, 10, 4));
        COPY(cudaMemset3D(rows(to), 7, {10, 4, 2}));
    }
    COPY(cudaMemset(to + 1, 0x1207, 5));
    COPY(cudaMemset(nullptr, 7, 100));
    COPY(cudaMemset(nullptr, 7, 0));
    COPY(cudaMemsetAsync(to, 7, SIZE + 1, stream));
    COPY(cudaMemset2DAsync(to, 20, 7, 10, 4, stream));
    COPY(cudaMemset2D(to, 9, 7, 10, 4));
    COPY(cudaMemset2D(to, 9, 7, 10, 1));
    COPY(cudaMemset2D(to, 20, 7, 0, 4));
    COPY(cudaMemset2D(to, 20, 7, 10, 0));
    COPY(cudaMemset2D(to, 330, 7, 10, 4));
    COPY(cudaMemset2D(to, 331, 7, 10, 4));
    COPY(cudaMemset2D(nullptr, 20, 7, 10, 4));
    COPY(cudaMemset3DAsync(rows(to), 7, {10, 4, 2}, stream));
    COPY(cudaMemset3D(rows(to), 7, {20, 5, 10}));
    COPY(cudaMemset3D(rows(to), 7, {20, 5, 11}));
    COPY(cudaMemset3D(rows(to), 7, {21, 4, 2}));
    COPY(cudaMemset3D(rows(to), 7, {10, 6, 2}));
    COPY(cudaMemset3D(rows(to), 7, {10, 6, 1}));
    COPY(cudaMemset3D(rows(to), 7, {10, 4, 0}));
    COPY(cudaMemset3D(rows(nullptr), 7, {10, 4, 2}));
}

void symbols() {
    for (Side side : {PAGEABLE, PINNED, DEVICE}) {
        between(SYMBOL, side);
        for (auto kind : KINDS) COPY(cudaMemcpyToSymbol(to_symbol, from, 100, 0, kind)).SEE(kind);
        between(side, SYMBOL);
        for (auto kind : KINDS) COPY(cudaMemcpyFromSymbol(to, from_symbol, 100, 0, kind)).SEE(kind);
    }
    void* address;
    size_t size;
    int number;
    char* device = targets[DEVICE];
    between(SYMBOL, PINNED);
    COPY(cudaMemcpyToSymbolAsync(to_symbol, from, 100, 0, H2D, stream));
    COPY(cudaMemcpyToSymbolAsync(to_symbol, from, 100, 901, H2D, stream));
    COPY(cudaMemcpyToSymbol(to_symbol, from, 100, 900));
    COPY(cudaMemcpyToSymbol(to_symbol, from, 100, 901));
    COPY(cudaMemcpyToSymbol(to_symbol, from, 0));
    COPY(cudaMemcpyToSymbol(to_symbol, from, 0, 2000));
    COPY(cudaMemcpyToSymbol(to_symbol, nullptr, 100));
    COPY(cudaMemcpyToSymbol(to_symbol, from, 100, 0, BAD_KIND));
    COPY(cudaMemcpyToSymbol("to_symbol", from, 100));
    COPY(cudaMemcpyToSymbol(&to_symbol, from, 100));
    COPY(cudaMemcpyToSymbol(to_symbol[4], from, 100));
    COPY(cudaMemcpyToSymbol(device, from, 100));
    COPY(cudaMemcpyToSymbol(device, from, 0));
    COPY(cudaMemcpyToSymbol(device, from, 100, 0, D2H));
    COPY(cudaMemcpyToSymbol((const void*)nullptr, from, 100));
    PROBE(cudaGetSymbolAddress(out(address), to_symbol)).SEE(address);
    COPY(cudaMemcpy(address, from, SIZE, H2D));
    COPY(cudaMemset(address, 7, 100));
    COPY(cudaMemcpyToSymbol((const void*)address, from, 100));
    between(PINNED, SYMBOL);
    COPY(cudaMemcpyFromSymbolAsync(to, from_symbol, 100, 0, D2H, stream));
    COPY(cudaMemcpyFromSymbol(to, from_symbol, 100, 900));
    COPY(cudaMemcpyFromSymbol(to, from_symbol, 100, 901));
    COPY(cudaMemcpyFromSymbol(to + 1, from_symbol, SIZE));
    COPY(cudaMemcpyFromSymbol(nullptr, from_symbol, 100));
    COPY(cudaMemcpyFromSymbol(to, device, 100));

    topic("symbols");
    SHOW(*(volatile int*)&initialized);
    PROBE(cudaMemcpyFromSymbol(out(number), initialized, 4)).SEE(number);
    PROBE(cudaMemcpyToSymbol(constant, &number, 4, 4));
    PROBE(cudaMemcpyFromSymbol(out(number), constant, 4, 8)).SEE(number);
    PROBE(cudaGetSymbolAddress(out(address), constant)).SEE(value_at((int*)address + 1));
    PROBE(cudaGetSymbolAddress(out(address), number)).SEE(address);
    PROBE(cudaGetSymbolAddress(out(address), (const void*)nullptr)).SEE(address);
    PROBE(cudaGetSymbolSize(out(size), constant)).SEE(size);
    PROBE(cudaGetSymbolSize(out(size), to_symbol)).SEE(size);
    PROBE(cudaGetSymbolSize(out(size), number)).SEE(size);
    cudaGetSymbolAddress(&address, to_symbol);
    PROBE(cudaMemcpy(address, sources[PAGEABLE], SIZE + 1, H2D));
}

int main() {
    stream = new_stream();
    // Pageable memory has room to spare, since nothing stops a copy at its end.
    targets[PAGEABLE] = in_pageable(), sources[PAGEABLE] = in_pageable();
    targets[PINNED] = in_pinned(SIZE), sources[PINNED] = in_pinned(SIZE);
    targets[DEVICE] = on_device(SIZE), sources[DEVICE] = on_device(SIZE);
    targets[SYMBOL] = to_symbol, sources[SYMBOL] = from_symbol;
    for (Side side : {PAGEABLE, PINNED, DEVICE, SYMBOL}) fill(side, sources[side], 7);
    every_direction();
    sizes();
    rows_and_slices();
    sets();
    symbols();
}
