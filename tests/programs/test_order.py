"""Random programs get the race verdict of a plain graph of what happens before what."""

import random
from pathlib import Path

import pytest

from cuda_pitfalls import Program

DEVICE, ON_HOST, BLOCKING = (0, 1), (2, 3), (0, 1, 2)
WORDS = (
    *("reads", "writes", "set", "copy", "copy", "upload", "download", "host_reads", "host_writes"),
    *("record", "record", "wait", "wait", "sync_event", "sync_stream", "sync_stream", "sync"),
)


def random_call(rng):
    word, stream = rng.choice(WORDS), rng.randrange(5)
    a, b = rng.randrange(4), rng.randint(1, 2)
    if word == "copy":  # one side is on the device
        a, b = rng.sample([rng.choice(DEVICE), rng.choice(ON_HOST)], 2)
    elif word in ("upload", "download"):
        a, stream = rng.choice(DEVICE), 0
    elif word.startswith("host"):
        a = rng.choice(ON_HOST)
    elif word in ("record", "wait", "sync_event"):
        b -= 1
    return word, stream, a, rng.randrange(6), b, rng.randrange(6), rng.randint(1, 6)


def has_race(calls):
    before, touches = [], []  # for each node: all the nodes before it, and its bytes
    host, queued, events = set(), {stream: set() for stream in range(5)}, {}

    def node(earlier, reads=(), writes=()):
        before.append(set(earlier))
        touches.append((set(reads), set(writes)))
        return {*earlier, len(before) - 1}

    def ahead(stream):
        return set().union(*(queued[each] for each in (BLOCKING if stream == 0 else [stream])))

    def queue(stream, after=(), **touched):
        legacy = queued[0] if stream in BLOCKING else set()
        queued[stream] = node({*host, *ahead(stream), *legacy, *after}, **touched)
        return queued[stream]

    for word, stream, a, at, b, start, count in calls:
        row = [(a, at + i) for i in range(count)]
        spread = [(a, at + i * b) for i in range(count)]
        if word in ("reads", "writes"):
            queue(stream, **{word: spread})
        elif word == "set":
            queue(stream, writes=row)
        elif word == "copy":
            queue(stream, writes=row, reads=[(b, start + i) for i in range(count)])
        elif word == "upload":
            host |= ahead(0)
            queue(0, writes=row)
        elif word == "download":
            host |= queue(0, reads=row)
        elif word.startswith("host"):
            host = node(host, **{word.removeprefix("host_"): spread})
        elif word == "record":
            events[b] = queue(stream)
        elif word == "wait":
            queue(stream, events.get(b, ()))
        else:
            everything = set().union(*queued.values())
            host |= {"sync_event": events.get(b, set()), "sync_stream": ahead(stream)}.get(
                word, everything
            )
    return any(
        earlier not in before[later] and (writes & (other[0] | other[1]) or reads & other[1])
        for later, (reads, writes) in enumerate(touches)
        for earlier, other in enumerate(touches[:later])
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_verdict_is_that_of_the_reference(seed):
    program, rng = (
        Program.from_file(Path(__file__).with_name("interpreter.cu")),
        random.Random(seed),
    )
    verdicts = []
    for _ in range(60):
        calls = [random_call(rng) for _ in range(rng.randint(4, 24))]
        run = program(stdin="\n".join(" ".join(map(str, each)) for each in calls), seed=seed)
        verdicts.append(has_race(calls))
        assert {each.kind for each in run.findings} == ({"race"} if verdicts[-1] else set()), calls
    assert 10 < sum(verdicts) < 50
