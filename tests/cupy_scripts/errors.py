import os

import cupy as cp

put = cp.RawKernel('extern "C" __global__ void put(int* x, long long at) { x[at] = 1; }', "put")
scale = cp.RawKernel('extern "C" __global__ void scale(float* x, float by) { *x *= by; }', "scale")
x, ones = cp.zeros(4, cp.int32), cp.ones(2, cp.float32)
scale((1,), (1,), (ones, 2.0))
print(ones)

for step in (
    lambda: put((1,), (2048,), (x, 0)),
    lambda: put((0,), (1,), (x, 0)),
    lambda: put((1,), (1,), (x, 0), shared_mem=50_000),
    lambda: cp.cuda.get_elapsed_time(cp.cuda.Event(), cp.cuda.Event()),
    lambda: cp.cuda.Device(7).use(),
    lambda: put((1,), (1,), (x, 2**34)),
    cp.cuda.Device().synchronize,
    x.get,
    lambda: put((1,), (1,), (x, 0)),
):
    try:
        step()
        print("no error")
    except (cp.cuda.driver.CUDADriverError, cp.cuda.runtime.CUDARuntimeError) as error:
        print(type(error).__name__, error.status, error)
os._exit(0)  # at an orderly exit CuPy would complain of each module
