"""Run as a file: starts a script's process, without loading the whole package."""

import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    package = sys.modules["cuda_pitfalls"] = ModuleType("cuda_pitfalls")
    package.__path__ = [str(Path(__file__).parents[2])]
    from cuda_pitfalls.hosts.cupy.api import child

    child.main(*sys.argv[1:])
