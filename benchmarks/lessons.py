"""`python -m benchmarks.lessons [gpu]`: each lesson's runs and check, without a browser."""

import itertools
import sys
from functools import partial

from benchmarks.timing import median_ms, seconds, table
from cuda_pitfalls import catalog, lesson
from cuda_pitfalls.explain import story
from tests.helpers import python

VERSIONS = ("broken", "fixed")
PEAK = """
    import sys
    from cuda_pitfalls import lesson
    lab = lesson(sys.argv[1], "simulator")
    for setting in ({}, *eval(sys.argv[2])):
        lab.panel.go_to(setting)
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)"""


def corners(lab):
    ends = [
        (
            (knob.values[0], knob.values[-1])
            if isinstance(knob.values, range)
            else (min(knob.values), max(knob.values))
        )
        for knob in lab.knobs.values()
    ]
    return [dict(zip(lab.knobs, values, strict=True)) for values in itertools.product(*ends)]


def measure(name, on):
    lab = lesson(name, on)
    default = [median_ms(partial(lab.run, version), 5) for version in VERSIONS]
    if on == "gpu":
        return name, *default
    runs = [partial(lab.run, version, **each) for each in corners(lab) for version in VERSIONS]
    times = list(map(seconds, runs))
    slowest = runs[times.index(max(times))]()
    telling = seconds(lambda: story.tell(slowest, slowest.wrong.size - 1))
    checking = median_ms(lambda: lab.check(lab.source("fixed")), 1)
    peaks = [float(line) for line in python(PEAK, name, corners(lab)).stdout.split()]
    return name, *default, 1000 * max(times), 1000 * telling, checking, peaks[0], peaks[-1]


if __name__ == "__main__":
    on = "gpu" if "gpu" in sys.argv else "simulator"
    head = ["lesson", "starter, ms", "solution, ms"]
    if on == "simulator":
        head += ["slowest corner of the sliders, ms", "a cell's story there, ms", "check, ms"]
        head += ["MiB at default knobs", "MiB at most"]
    table(head, (measure(each.name, on) for each in catalog.every_lesson()))
    halo = partial(lesson("halo_wraparound", on).run, images=512)
    table(("512 images", "ms"), [(each, median_ms(partial(halo, each), 3)) for each in VERSIONS])
