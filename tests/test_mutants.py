"""A seeded sample of what `python -m benchmarks.mutation` does for every mutant."""

import random

import pytest

from cuda_pitfalls import catalog
from tests import mutation


@pytest.mark.parametrize("name", catalog.names())
def test_no_mutant_that_fails_within_the_sliders_passes(name):
    exercises, rng = catalog.find(name).exercises, random.Random(name)
    mutants = [(each, *mutant) for each in exercises for mutant in mutation.mutants_of(each)]
    fates = []
    for exercise, change, text in rng.sample(mutants, 6):
        fate, failure = mutation.fate(exercise, text, times=1)
        assert failure is None, (exercise.folder, change, failure)
        fates.append(fate)
    assert "refused" in fates


def test_the_long_search_finds_what_it_is_there_for():
    exercise = catalog.find("scan_padding").exercise
    text = exercise.version("fixed").text.replace("PAD(1024)", "PAD(512)")
    assert mutation.long_search(exercise, exercise.version_from(text)).trial.knobs == {"n": 1024}
