"""Each call of the runtime answers on the simulator as it did on a real GPU."""

import pytest

from cuda_pitfalls import Program
from cuda_pitfalls.work.outcome import Options
from tests.runtime import record


@pytest.mark.parametrize("source", record.PROGRAMS, ids=lambda each: each.stem)
def test_the_runtime_answers_as_it_was_recorded(source, monkeypatch):
    monkeypatch.chdir(source.parent)
    program = Program.from_file(source.name, options=["-w"])

    def run(*arguments):
        printed = [b"", b""]

        def keep(data, is_error):
            printed[is_error] += data

        status = program.run(arguments, b"", Options("simulator"), keep).status
        return *(each.decode() for each in printed), 128 - status if status > 128 else status

    assert record.transcript(source, run) == source.with_suffix(".out").read_text()
