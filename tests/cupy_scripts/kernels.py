import cupy as cp
import numpy as np

SOURCE = r"""
struct Span { float* data; int size; };
__constant__ int steps[2];
__device__ int calls = 40;
template <typename T> __global__ void step(T* x) {
    x[threadIdx.x] += steps[threadIdx.x % 2] * FACTOR;
    if (threadIdx.x == 0) calls++;
}
__global__ void mangled(int* x) { *x = 1; }
extern "C" __global__ void fill(Span span, float** rows) {
    if (threadIdx.x < span.size) span.data[threadIdx.x] = rows[threadIdx.x][1];
}
extern "C" __global__ void say(int n, double d, bool b, long long big, const int* none) {
    printf("%d %.1f %d %lld %d\n", n, d, b, big, none == nullptr);
}
extern "C" __global__ void far(int* out, int last) {
    extern __shared__ int tile[];
    tile[last] = 5;
    *out = tile[last];
}
"""
names = ["step<int>", "step<double>"]
module = cp.RawModule(code=SOURCE, options=("-DFACTOR=10", "--std=c++17"), name_expressions=names)
other = cp.RawModule(code='__device__ int n = 3; extern "C" __global__ void twice() { n *= 2; }')
cp.ndarray(2, cp.int32, module.get_global("steps")).set(np.array([1, 2], np.int32))
calls = cp.ndarray(1, cp.int32, module.get_global("calls"))
n = cp.ndarray(1, cp.int32, other.get_global("n"))
for name, dtype in zip(names, (cp.int32, cp.float64), strict=True):
    x = cp.zeros(6, dtype)
    module.get_function(name)((1,), (4,), (x[2:],))
    other.get_function("twice")((1,), (1,), ())
    print(x, calls, n)

rows = [cp.full(2, value, cp.float32) for value in (3, 4)]
table = cp.array([row.data.ptr for row in rows], cp.uint64)
out = cp.zeros(3, cp.float32)
span = np.array([(out.data.ptr, 2)], np.dtype([("data", "u8"), ("size", "i4")], align=True))
module.get_function("fill")((1, 1), (32, 1, 1), (span, table))
print(out)

module.get_function("say")((1,), (1,), (7, 2.5, True, 2**40, None))
cp.cuda.runtime.deviceSynchronize()

far, cell = module.get_function("far"), cp.zeros(1, cp.int32)
print(far.max_dynamic_shared_size_bytes, far.max_threads_per_block, far.shared_size_bytes)
far.max_dynamic_shared_size_bytes = 60_000
far(grid=(1,), block=(1,), args=(cell, 14_999), shared_mem=60_000)
print(cell)

for mistake in (
    lambda: module.get_function("mangled"),
    lambda: module.get_function("step<float>"),
    lambda: module.get_global("absent"),
    lambda: far((1,), (1,), (np.zeros(4, np.int32), 0)),
    lambda: far((1,), (1,), (cell, "0")),
    lambda: far(1, 1, (cell, 0)),
    lambda: far((1.0,), (1,), (cell, 0), shared_mem=4),
    lambda: far((1, 1, 1, 1), (1,), (cell, 0), shared_mem=4),
    lambda: far((1,), (1,), [cell, 0], shared_mem=4),
    lambda: cp.RawKernel("nonsense", "k").compile(),
):
    try:
        mistake()
        print("no error")
    except Exception as error:
        print(type(error).__name__)
