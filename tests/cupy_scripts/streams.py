import cupy as cp
import cupyx
import numpy as np

add = cp.RawKernel('extern "C" __global__ void add(int* x, int n) { x[threadIdx.x] += n; }', "add")
first, second = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
host = np.frombuffer(cp.cuda.alloc_pinned_memory(64), np.int32, 16)
back = cupyx.zeros_pinned(16, np.int32)
host[:] = np.arange(16)
x = cp.empty(16, cp.int32)

for stream, half in ((first, slice(0, 8)), (second, slice(8, 16))):
    with stream:
        print(cp.cuda.get_current_stream() == stream)
        x[half].set(host[half])
        add((1,), (8,), (x[half], np.int32(100)))
        x[half].get(out=back[half], blocking=False)
first.synchronize()
print(back[:8])
while not second.done:
    pass
print(back[8:], cp.cuda.get_current_stream() == cp.cuda.Stream.null, cp.cuda.Stream.null.ptr)

start, stop = cp.cuda.Event(), cp.cuda.Event()
start.record(first)
with first:
    add((1,), (16,), (x, np.int32(1)))
second.wait_event(first.record())
with second:
    doubled = x * 2
    stop.record()
stop.synchronize()
print(doubled, stop.done, cp.cuda.get_elapsed_time(start, stop) > 0)

with cp.cuda.Stream():
    add((1,), (16,), (x, np.int32(1)))
print(x.sum())  # the default stream waits for a blocking one

y = cp.zeros(16, cp.int32)
y.data.copy_from_device(x.data + 8, 8)
(y.data + 8).memset(1, 4)
runtime = cp.cuda.runtime
runtime.memcpyAsync(y.data.ptr + 12, host.ctypes.data + 20, 4, runtime.memcpyHostToDevice, 0)
cp.cuda.Device().synchronize()
print(y[:5], cp.cuda.Device().id, cp.cuda.Device().attributes["WarpSize"], cp.cuda.is_available())
print(runtime.getDeviceProperties(0)["maxThreadsPerBlock"], runtime.getDeviceCount())
