"""`python -m benchmarks.marking [LESSON…]`: a class of 120, each with a text of their own."""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import table
from cuda_pitfalls import catalog
from cuda_pitfalls.support import subprocesses

CLASS = 120


def texts(exercise):
    """Three in four are right, which is the slow case."""
    wrong = [name for name in exercise.version_names() if name.startswith(("broken", "wrong"))]
    names = itertools.chain.from_iterable(["fixed"] * 3 + [each] for each in itertools.cycle(wrong))
    for number, name in enumerate(itertools.islice(names, CLASS)):
        version = exercise.version(name)
        if version.host_file == f"{name}.py":
            yield f"{number}.py", f"{version.text}\nlearner_{number} = 0\n"
        else:
            yield f"{number}.cu", f"{version.text}\n__device__ void learner_{number}() {{}}\n"


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(name):
    with tempfile.TemporaryDirectory() as folder:
        for file, text in texts(catalog.find(name).exercise):
            Path(folder, file).write_text(text, encoding="utf-8")
        command = [*subprocesses.command("cuda_pitfalls"), "mark", folder, "--lesson", name]
        before, start = processor_seconds(), time.perf_counter()
        printed = subprocess.check_output(command, text=True)
    summary = printed.splitlines()[-1].rstrip(".")
    return name, summary, processor_seconds() - before, time.perf_counter() - start


if __name__ == "__main__":
    head = "lesson", "marks", "CPU seconds", f"seconds on {len(os.sched_getaffinity(0))} CPUs"
    table(head, map(measure, sys.argv[1:] or ["lost_update", "halo_wraparound"]))
