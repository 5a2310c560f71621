"""What is kept of a launch, so that a learner can step through it. Time is `Machine.work`."""

from typing import Annotated

from cuda_pitfalls.simulator.native.pointers import I64, U8, Struct
from cuda_pitfalls.simulator.state.codes import MAX_OPERANDS, WARP_SIZE

# What a shot shows. A POSE only brings one warp up to date, as part of the shot before it.
BEGINNING, WORK, EVENT, HOLD, RELEASE, OTHERS, GAP, ENDING, POSE = range(9)

MAX_BLOCKS = 2
STRIP_BYTES = 512


class Shot(Struct):
    """Lanes of one warp at one line, with at most one event: an access, a barrier or the like."""

    kind: int
    time: int
    first_thread: int
    pc: int  # the event's, or the first that has a line; -1 before the warp has run
    lanes: int  # of a GAP, the number of shots that it stands for
    alive: int  # these two are as it leaves the warp
    waiting: int
    addresses: Annotated[I64, WARP_SIZE]


class Strip(Struct):
    """Bytes of an array that are on show, and how they were last seen."""

    block: int  # for shared memory, its place in `Film.blocks`; else -1
    start: int  # a host address, or an offset from the block's shared memory
    set_plane: int  # how far from there its set bits lie; 0 if all are set
    size: int
    seen: Annotated[U8, 2 * STRIP_BYTES]  # the bytes, and then their set bits


class Sighting(Struct):
    """A strip that a shot has changed."""

    shot: int
    strip: int
    seen: Annotated[U8, 2 * STRIP_BYTES]


class Scene(Struct):
    """A stretch of time whose shots are kept, as long as the film has fewer than `limit`."""

    start: int
    end: int
    limit: int
    moment: int  # the time of an access that is kept in any case


class Beat(Struct):
    """A row that the followed thread ran."""

    pc: int
    shot: int  # its own, or the gap that stands for it
    unset: int  # a bit per operand
    operands: Annotated[I64, MAX_OPERANDS]


class Film(Struct):
    blocks: Annotated[I64, MAX_BLOCKS]  # their indices, or -1
    shared: Annotated[I64, MAX_BLOCKS]  # their shared memory, while they are resident
    lines: I64  # per pc, a number for its line; 0 if it has none
    poses: Shot  # per warp of each block: its latest shot, kept or not
    is_open: int  # whether the running warp's is still being made
    is_kept: int
    line: int
    access_pc: int  # plus 1, until its addresses are noted
    shots: Shot
    count: int
    scout_room: int  # a scout keeps only events, the last so many,
    scout_until: int  # and ends the launch when it has `scout_left` more after this time
    scout_left: int
    scenes: Scene  # the last never ends
    skipped: int
    skipped_since: int
    strips: Strip
    strip_count: int
    sightings: Sighting
    sighting_count: int
    sighting_limit: int
    changes: int  # the machine's count of them, at the last look
    thread: int  # the one that is followed, or -1
    beats: Beat
    beat_count: int
    beat_limit: int
    has_open_beat: int  # whether the last one still lacks its outputs
