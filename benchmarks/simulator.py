"""`python -m benchmarks.simulator`: the simulator beside Oclgrind, and a learner's waits."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import median_ms, seconds, table
from benchmarks.workloads import workloads
from cuda_pitfalls import Kernel, lesson
from tests.helpers import python

FIRST_RESULT = "from cuda_pitfalls import lesson; lesson('halo_wraparound').run(on='simulator')"
MEMORY = """
    import sys, numpy as np
    from cuda_pitfalls import Kernel
    def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
    before, (element, body) = peak(), sys.argv[1:]
    dtype = {"float": "f4", "unsigned char": "u1"}[element]
    a = np.ones(2**26 // np.dtype(dtype).itemsize, dtype)
    source = f"__global__ void k({element}* a) {{ int i = blockIdx.x * 256 + threadIdx.x; {body} }}"
    Kernel(source, "k")(a.size // 256, 256, (a,), on="simulator")
    print(peak() - before - 64)"""


def ours(workload):
    kernel, args = Kernel(workload.source, "k"), (workload.values, workload.out, workload.n)
    runs = []
    best = min(
        seconds(
            lambda seed=seed: runs.append(
                kernel(workload.blocks, workload.threads, args, on="simulator", seed=seed)
            )
        )
        for seed in range(5)
    )
    assert not any(run.findings or run.error for run in runs)
    return best, runs[0].args[1]


def oclgrind(workload):
    command = [
        "oclgrind",
        "--num-threads",
        "1",
        "--data-races",
        "--uninitialized",
        sys.executable,
        str(Path(__file__).with_name("peer.py")),
    ]
    done = subprocess.run(
        command,
        input=pickle.dumps(tuple(workload)),
        stdout=subprocess.PIPE,
        check=True,
        env=os.environ | {"PYOPENCL_NO_CACHE": "1"},
    )
    return pickle.loads(done.stdout)


def throughput():
    seed = time.time_ns() % 10**6
    small, large = (workloads(np.random.default_rng(seed), scale) for scale in (1, 10))
    for name, workload in small.items():
        (our_seconds, out), ratio = ours(workload), "not installed"
        if shutil.which("oclgrind"):
            peer_seconds, peer_out = oclgrind(workload)
            assert np.array_equal(out, peer_out)
            ratio = peer_seconds / our_seconds
        yield name, 1000 * our_seconds, ratio, ours(large[name])[0] / our_seconds


def waits():
    lab = lesson("halo_wraparound", "simulator")

    def edit():
        lab.use(lab.source("fixed").replace("2 *", f"{time.time_ns()}.f *"))
        lab.run()

    yield "a changed kernel of 25 lines, from text to checked result", median_ms(edit)
    yield (
        "a new process, warm caches, from start to first result",
        median_ms(lambda: python(FIRST_RESULT), 5),
    )
    with tempfile.TemporaryDirectory() as empty:
        yield (
            "the very first run",
            1000 * seconds(lambda: python(FIRST_RESULT, CUDA_PITFALLS_CACHE=empty)),
        )


def memory():
    for element in ("float", "unsigned char"):
        for what, body in (("written", "a[i] = i;"), ("updated in place", "a[i] += 1;")):
            megabytes = float(python(MEMORY, element, body).stdout)
            yield f"64 MiB of `{element}`, {what}", megabytes, megabytes / 64


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    table(
        ("workload", "ms", "times as fast as Oclgrind", "time for 10 times the work"), throughput()
    )
    table(("wait", "ms"), waits())
    table(("memory above the imports and the caller's array", "MiB", "times the array"), memory())
