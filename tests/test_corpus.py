import runpy
from pathlib import Path

import numpy as np
import pytest

from cuda_pitfalls import Kernel

TOPICS = sorted((Path(__file__).parent / "corpus").rglob("*.cu"))


@pytest.mark.parametrize("topic", TOPICS, ids=lambda path: path.stem)
def test_faults_are_found_and_correct_kernels_are_not_accused(topic, on):
    source = topic.read_text()
    blamed = {number for number, line in enumerate(source.splitlines(), 1) if "// FAULT" in line}
    cases = runpy.run_path(str(topic.with_suffix(".py")))["cases"]
    for seed in range(3 if on == "simulator" else 1):
        for case in cases(np.random.default_rng(seed)):
            shape = (
                case["grid"],
                case["block"],
                case["args"],
                case.get("shared_mem", 0),
                case.get("cooperative", False),
            )
            run = Kernel(source, case["kernel"])(
                *shape, on="simulator" if case.get("may_hang") else on, seed=seed
            )
            if kind := case["finding"]:
                assert any(
                    each.kind == kind and each.line in (*blamed, None) for each in run.findings
                ), run
                continue
            assert (run.error, run.findings) == (None, [])
            for index, expected in case["expected"].items():
                if tolerance := {name: case[name] for name in ("rtol", "atol") if name in case}:
                    np.testing.assert_allclose(
                        run.args[index], expected, **{"rtol": 0, **tolerance}
                    )
                else:
                    np.testing.assert_array_equal(run.args[index], expected)
