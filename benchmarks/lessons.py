"""`python -m benchmarks.lessons [gpu]`: each lesson's runs and check, without a browser."""

import itertools
import sys

from benchmarks.timing import median_ms, seconds, table
from cuda_pitfalls import lesson
from cuda_pitfalls.course import catalog
from tests.helpers import python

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
    default = [
        median_ms(lambda version=version: lab.run(version), 5) for version in ("broken", "fixed")
    ]
    if on == "gpu":
        return name, *default
    slowest = max(
        seconds(lambda v=version, s=setting: lab.run(v, **s))
        for setting in corners(lab)
        for version in ("broken", "fixed")
    )
    peaks = [float(line) for line in python(PEAK, name, corners(lab)).stdout.split()]
    return (
        name,
        *default,
        1000 * slowest,
        median_ms(lambda: lab.check(lab.source("fixed")), 1),
        peaks[0],
        peaks[-1],
    )


if __name__ == "__main__":
    on = "gpu" if "gpu" in sys.argv else "simulator"
    head = ["lesson", "starter, ms", "solution, ms"]
    head += [
        "slowest corner of the sliders, ms",
        "check, ms",
        "MiB at default knobs",
        "MiB at most",
    ] * (on == "simulator")
    table(head, (measure(each.name, on) for each in catalog.every_lesson()))
    halo = lesson("halo_wraparound", on)
    table(
        ("512 images", "ms"),
        [
            (version, median_ms(lambda v=version: halo.run(v, images=512), 3))
            for version in ("broken", "fixed")
        ],
    )
