// A probe makes one call and prints one line:
//     the call -> what it returned, what cudaGetLastError gave next; a value = 1; another = 2
#pragma once
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define PROBE(...) Line(#__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))
#define LAUNCH(...) Line(#__VA_ARGS__, ((__VA_ARGS__), "void"))
#define SEE(...) see(#__VA_ARGS__, (__VA_ARGS__))
#define SHOW(...) Line(#__VA_ARGS__).is((__VA_ARGS__))

constexpr int UNTOUCHED = 0x5a5a5a5a;
constexpr size_t TOO_MUCH = size_t(1) << 50;

// Marks a result, so that the line can tell whether the call wrote it.
template <class T> T* out(T& result) {
    memset(&result, 0x5a, sizeof result);
    return &result;
}

class Line {
    char text[2048];
    int length = 0;

    void add(const char* format, ...) {
        va_list values;
        va_start(values, format);
        length += vsnprintf(text + length, sizeof text - length, format, values);
        va_end(values);
    }

  public:
    explicit Line(const char* expression) { add("%s", expression); }
    Line(const char* call, const char* returned) {
        add("%s -> %s, %s", call, returned, cudaGetErrorName(cudaGetLastError()));
    }
    ~Line() {
        puts(text);
        fflush(stdout);
    }

    Line& is(const char* words) { return add(" = %s", words), *this; }
    Line& is(cudaError_t error) { return is(cudaGetErrorName(error)); }
    Line& is(bool holds) { return is(holds ? "yes" : "no"); }
    template <class T> Line& is(T* pointer) {
        return is(!pointer ? "null" : int(uintptr_t(pointer)) == UNTOUCHED ? "untouched" : "set");
    }
    template <class T> Line& is(T number) {
        if (int(number) == UNTOUCHED) return is("untouched");
        return add(" = %lld", (long long)number), *this;
    }
    template <class T> Line& see(const char* name, T value) { return add("; %s", name), is(value); }
};

inline void topic(const char* title) { printf("\n# %s\n", title); }

// Each of these is zeroed, and lasts until the program frees it or ends.
inline char* on_device(size_t bytes = 1024) {
    char* memory;
    cudaMalloc(&memory, bytes);
    cudaMemset(memory, 0, bytes);
    cudaDeviceSynchronize();
    return memory;
}

inline char* in_pinned(size_t bytes = 1024, unsigned flags = cudaHostAllocDefault) {
    char* memory;
    cudaHostAlloc(&memory, bytes, flags);
    return (char*)memset(memory, 0, bytes);
}

inline char* in_pageable(size_t bytes = 4096) {
    return (char*)memset(aligned_alloc(4096, bytes), 0, bytes);
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

inline cudaEvent_t new_event(unsigned flags = cudaEventDefault) {
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, flags);
    return event;
}

// The value at any address, once all work has ended.
template <class T> T value_at(const T* memory) {
    T value{};
    cudaDeviceSynchronize();
    cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDefault);
    return value;
}
