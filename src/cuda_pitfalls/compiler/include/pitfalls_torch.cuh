// The few names of PyTorch's headers that the kernels of an extension use.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                                          \
    for (Index i = blockIdx.x * (Index)blockDim.x + threadIdx.x; i < (n); \
         i += blockDim.x * (Index)gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

namespace c10 {
using Half = __half;
using BFloat16 = __nv_bfloat16;
}

namespace at {
using namespace c10;

template <class T> struct Widened { using type = T; };
template <> struct Widened<Half> { using type = float; };
template <> struct Widened<BFloat16> { using type = float; };
template <class T> using opmath_type = typename Widened<T>::type;

template <class T> struct DefaultPtrTraits { using PtrType = T*; };
template <class T> struct RestrictPtrTraits { using PtrType = T* __restrict__; };

template <class T, int Rank, class Index> struct TensorRows {
    T* cells;
    const Index *sizes, *strides;
    __device__ T* data() const { return cells; }
    __device__ Index size(int axis) const { return sizes[axis]; }
    __device__ Index stride(int axis) const { return strides[axis]; }
    __device__ decltype(auto) operator[](Index at) const {
        if constexpr (Rank == 1) return cells[at * *strides];
        else return TensorRows<T, Rank - 1, Index>{cells + at * *strides, sizes + 1, strides + 1};
    }
};

// Laid out as PyTorch's is: the pointer, the sizes, and the strides in elements.
template <class T, int Rank, template <class> class = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
    T* data_;
    Index sizes_[Rank], strides_[Rank];
    __device__ T* data() const { return data_; }
    __device__ Index size(int axis) const { return sizes_[axis]; }
    __device__ Index stride(int axis) const { return strides_[axis]; }
    __device__ decltype(auto) operator[](Index at) const {
        return TensorRows<T, Rank, Index>{data_, sizes_, strides_}[at];
    }
};

template <class T, int Rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, Rank, Traits, Index>;
template <class T, int Rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, Rank, Traits, int32_t>;
template <class T, int Rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, Rank, Traits, int64_t>;
}

namespace torch {
using namespace at;
}

template <class T, class Value> __device__ T gpuAtomicAdd(T* sum, Value value) {
    return atomicAdd(sum, (T)value);
}
