from cuda_pitfalls import catalog
from cuda_pitfalls.verifying import mutants


def test_the_long_search_finds_what_it_is_there_for():
    exercise = catalog.find("scan_padding").exercise
    text = exercise.version("fixed").text.replace("PAD(1024)", "PAD(512)")
    assert mutants.long_search(exercise, exercise.version_from(text)).trial.knobs == {"n": 1024}
