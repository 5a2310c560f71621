"""Times a workload on Oclgrind, through PyOpenCL. `simulator.py` runs this under `oclgrind`."""

import pickle
import re
import sys
import time

import numpy as np
import pyopencl as cl

RESPELLINGS = {
    r'extern "C" __global__ void k\(const ([\w ]+)\* x, ': (
        r"__kernel void k(__global const \1* x, __global "
    ),
    "__shared__": "__local",
    r"__syncthreads\(\)": "barrier(CLK_LOCAL_MEM_FENCE)",
    "atomicAdd": "atomic_add",
    r"threadIdx\.x": "(int)get_local_id(0)",
    r"blockIdx\.x": "(int)get_group_id(0)",
    r"blockDim\.x": "(int)get_local_size(0)",
    r"gridDim\.x": "(int)get_num_groups(0)",
}

if __name__ == "__main__":
    source, blocks, threads, values, out, n = pickle.load(sys.stdin.buffer)
    for cuda, opencl in RESPELLINGS.items():
        source = re.sub(cuda, opencl, source)
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue, kernel = cl.CommandQueue(context), cl.Program(context, source).build().k
    buffers = [
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in (values, out)
    ]
    start = time.process_time()
    kernel(queue, (blocks * threads,), (threads,), *buffers, np.int32(n))
    queue.finish()
    seconds = time.process_time() - start
    cl.enqueue_copy(queue, out, buffers[1])
    pickle.dump((seconds, out), sys.stdout.buffer)
