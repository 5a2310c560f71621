"""What a real GPU made of each lesson, kept in `data/` for learners who have none."""

import json
from dataclasses import dataclass
from pathlib import Path

from cuda_pitfalls.compiler.module import load_module
from cuda_pitfalls.course import sweep
from cuda_pitfalls.course.exercise import Version
from cuda_pitfalls.course.lesson import Lesson
from cuda_pitfalls.course.sweep import Tally
from cuda_pitfalls.export import toolchain
from cuda_pitfalls.export.toolchain import Exchange
from cuda_pitfalls.gpu.pool import find_gpu
from cuda_pitfalls.results.result import RIGHT
from cuda_pitfalls.support import cache, files
from cuda_pitfalls.work.outcome import SIMULATOR, Options

RUNS, RUNS_WITH_HEAP = 50, 3  # each run that uses the heap needs a new process
FOLDER = files.DATA / "recordings"


@dataclass(frozen=True)
class Recording:
    card: str
    driver: str
    kernel_hash: str
    tallies: list[Tally]  # of the starter, over the lesson's sweep
    tool_version: str  # the version that the tools ran: "fixed", if the starter might hang
    exchanges: list[Exchange]
    milliseconds: dict[str, float]

    @property
    def label(self) -> str:
        return f"Recorded on an {self.card} (driver for {self.driver})"


def kernel_hash(lesson: Lesson) -> str:
    versions = map(lesson.exercise.version, ("broken", "fixed"))
    return cache.digest([(each.cuda.text, each.cuda.headers, each.host) for each in versions])


def load(lesson: Lesson) -> Recording | None:
    path = FOLDER / f"{lesson.name}.json"
    if not path.exists():
        return None
    fields = json.loads(path.read_text(encoding="utf-8"))
    fields["tallies"] = [Tally(**each) for each in fields["tallies"]]
    fields["exchanges"] = [Exchange(**each) for each in fields["exchanges"]]
    return Recording(**fields)


def run_tools(lesson: Lesson) -> tuple[str, list[Exchange]]:
    exercise, options = lesson.exercise, Options("gpu")
    name, result = "broken", exercise.run(exercise.version("broken"), lesson.failing, options)
    if result.device == SIMULATOR:
        name, result = "fixed", exercise.run(exercise.version("fixed"), lesson.failing, options)
    return name, toolchain.try_out(result, lesson.name, lesson.tool)


def time_versions(lesson: Lesson, *others: Version) -> dict[str, float]:
    """A version that goes wrong at this size has no time."""
    if lesson.timed is None:
        return {}
    exercise, options, times = lesson.timed, Options("gpu", is_checked=False, is_timed=True), {}
    for version in (exercise.version("broken"), exercise.version("fixed"), *others):
        result = exercise.run(version, {}, options)
        if result.state == RIGHT and (milliseconds := result.run.outcome.milliseconds):
            times[version.name] = milliseconds
    return times


def record(lesson: Lesson, folder: Path = FOLDER) -> Path:
    gpu, exercise = find_gpu(), lesson.exercise
    starter, tallies = exercise.version("broken"), []
    runs = RUNS_WITH_HEAP if load_module(starter.cuda).uses_heap else RUNS
    for setting in sweep.settings(exercise):
        # What the simulator kept off the GPU is run only once, and recorded as such.
        for tally in sweep.repeat(exercise, starter, setting, Options("gpu"), runs):
            if tally.device == SIMULATOR:
                break
        tallies.append(tally._asdict())
    tool_version, exchanges = run_tools(lesson)
    fields = {
        "card": gpu.card.name,
        "driver": gpu.driver,
        "kernel_hash": kernel_hash(lesson),
        "tallies": tallies,
        "tool_version": tool_version,
        "exchanges": [each._asdict() for each in exchanges],
        "milliseconds": time_versions(lesson),
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{lesson.name}.json"
    path.write_text(json.dumps(fields, indent=1) + "\n", encoding="utf-8")
    return path
