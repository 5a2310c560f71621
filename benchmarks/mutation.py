"""`python -m benchmarks.mutation [LESSON…]`: `check` against a far longer search, on mutants."""

import sys
from collections import Counter

from benchmarks.timing import table
from cuda_pitfalls import catalog
from cuda_pitfalls.support import progress
from cuda_pitfalls.verifying import mutants
from cuda_pitfalls.verifying.mutants import FATES


def count(name):
    fates = Counter()
    for exercise in catalog.find(name).exercises:
        for change, text in mutants.mutants_of(exercise):
            fate, failure = mutants.fate(exercise, text)
            fates[fate] += 1
            if fate in FATES[2:]:
                why = f" ({failure.trial}: {failure.complaint})" if failure else ""
                print(f"{fate}: {name}, {exercise.folder.name}, {change}{why}", file=sys.stderr)
    return fates


def rows(names):
    total = Counter()
    for name in names:
        total += (fates := count(name))
        yield name, *(fates[each] for each in FATES)
    yield "all", *(total[each] for each in FATES)


if __name__ == "__main__":
    with progress.sent_to(len):
        table(("lesson", *FATES), rows(sys.argv[1:] or catalog.names()))
