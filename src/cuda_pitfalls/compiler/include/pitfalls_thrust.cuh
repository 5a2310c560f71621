// The part of Thrust that kernels use, for those of its headers that NVRTC refuses.
#pragma once
#include <pitfalls_complex.cuh>

namespace thrust {
template <class T> __device__ void swap(T& a, T& b) {
    T first = a;
    a = b, b = first;
}
}
