"""Records what CUDA's runtime does on a real GPU: `python -m tests.runtime.record [FOLDER]`."""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
PROGRAMS = sorted(HERE.glob("*.cu"))
WITH_CASES = HERE / "endings.cu"
REPEATS = 3


def transcript(source, run):
    """The text of a `.out` file. `run(*arguments)` gives the output, the errors and the status."""
    cases = [[name] for name in run()[0].split()] if source == WITH_CASES else [[]]
    sections = []
    for arguments in cases:
        output, errors, status = run(*arguments)
        command = " ".join(["$", source.stem, *arguments])
        errors = "".join(f"stderr: {line}\n" for line in errors.splitlines())
        sections.append(f"{command}\n{output}{errors}status {status}\n")
    return "\n".join(sections)


def record(source, folder):
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        program = Path(scratch) / source.stem
        # A failed assert names the file as nvcc was given it.
        build = ["nvcc", "-arch=sm_90", "-w", source.name, "-o", program]
        subprocess.run(build, cwd=HERE, check=True)

        def run(*arguments):
            done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60)
            return done.stdout, done.stderr, done.returncode

        first, *others = pool.map(lambda _: transcript(source, run), range(REPEATS))
    (folder / f"{source.stem}.out").write_text(first)
    for other in others:
        if other != first:
            (folder / f"{source.stem}.other").write_text(other)
            sys.exit(f"{source.name} differs between runs: compare its .out and .other files")


def name_the_card(folder):
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    card, driver = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    version = re.search(r"V([\d.]+)", subprocess.check_output(["nvcc", "--version"], text=True))[1]
    line = f"Recorded on an {card}, with CUDA {version} and driver {driver}."
    readme = re.sub(r"(?m)^Recorded on .*", line, (HERE / "README.md").read_text())
    (folder / "README.md").write_text(readme)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else HERE
    name_the_card(folder)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: record(source, folder), PROGRAMS))
