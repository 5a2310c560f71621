"""Films the warps of chosen blocks, and the memory on show. It changes nothing in the run."""

from cuda_pitfalls.simulator.checks.unset import unset_bits
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import I64, U8
from cuda_pitfalls.simulator.native.primitives import copy, count_lanes, fill, first_lane
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state import film as kinds
from cuda_pitfalls.simulator.state.film import MAX_BLOCKS, STRIP_BYTES, Shot, Strip
from cuda_pitfalls.simulator.state.records import Block, Machine, Row, Warp
from cuda_pitfalls.simulator.state.registers import read, slot_of

_SHOT_BYTES = Shot.stride


@inline
def _waiting(warp: Warp) -> int:
    return warp.at_barrier | warp.at_collective | warp.at_counted | warp.held


@native
def _add(m: Machine, kind: int) -> Shot:
    film = m.film
    shot = film.shots[film.count % film.scout_room if film.scout_room else film.count]
    film.count += 1
    shot.kind, shot.time, shot.first_thread, shot.pc = kind, m.work, -1, -1
    return shot


@native
def _add_copy(m: Machine, pose: Shot, kind: int) -> None:
    shot = _add(m, kind)
    copy(shot.address, pose.address, _SHOT_BYTES)
    shot.kind = kind


@native
def _renews(seen: int, source: int, size: int) -> bool:
    changed = 0
    for byte in range(size):
        changed |= U8(seen)[byte] ^ U8(source)[byte]
    copy(seen, source, size if changed else 0)
    return changed != 0


@native
def _has_changed(m: Machine, strip: Strip) -> bool:
    start, seen = strip.start, strip.seen.address
    if strip.block >= 0:
        if not m.film.shared[strip.block]:
            return False
        start += m.film.shared[strip.block]
    if strip.set_plane:
        changed = _renews(seen + STRIP_BYTES, start + strip.set_plane, strip.size)
    else:
        changed = strip.seen[STRIP_BYTES] == 0
        fill(seen + STRIP_BYTES, 0xFF, strip.size if changed else 0)
    return _renews(seen, start, strip.size) or changed


@native
def _look(m: Machine, shot: int) -> bool:
    """Whatever differs from the last look is that shot's doing. Returns whether anything does."""
    film, before = m.film, m.film.sighting_count
    film.changes = m.changes
    for index in range(film.strip_count):
        if _has_changed(m, film.strips[index]):
            sighting = film.sightings[film.sighting_count]
            sighting.shot, sighting.strip = shot, index
            copy(sighting.seen.address, film.strips[index].seen.address, 2 * STRIP_BYTES)
            film.sighting_count += 1
    return film.sighting_count > before


@native
def _is_in_a_scene(m: Machine) -> bool:
    film = m.film
    while m.work >= film.scenes.end:
        film.scenes = film.scenes[1]
    has_room = film.count < film.scenes.limit and film.sighting_count < film.sighting_limit
    return m.work >= film.scenes.start and has_room


@native
def _catch_up(m: Machine) -> None:
    """Before a shot is kept: one for all that has happened out of sight."""
    film = m.film
    if film.skipped:
        _look(m, film.count)
        gap = _add(m, kinds.GAP)
        gap.lanes, gap.time, film.skipped = film.skipped, film.skipped_since, 0
        for place in range(MAX_BLOCKS * m.warps_per_block):
            if film.poses[place].pc >= 0:
                _add_copy(m, film.poses[place], kinds.POSE)
    elif film.changes != m.changes and _look(m, film.count):
        _add(m, kinds.OTHERS)


@native
def _skip(m: Machine, time: int) -> None:
    m.film.skipped_since = m.film.skipped_since if m.film.skipped else time
    m.film.skipped += 1


@native
def _note_addresses(m: Machine) -> None:
    """After the access, which has made the host's addresses into those of regions."""
    if m.film.access_pc:
        copy(m.warp.pose.addresses.address, m.access.addresses.address, 8 * codes.WARP_SIZE)
        m.film.access_pc = 0


@rare
def end_shot(m: Machine) -> None:
    film, pose = m.film, m.warp.pose
    if not film.is_open:
        return
    _note_addresses(m)
    film.is_open, pose.alive, pose.waiting = 0, m.warp.alive, _waiting(m.warp)
    if film.scout_room:
        if pose.kind != kinds.WORK:
            _add_copy(m, pose, pose.kind)
            film.scout_left -= pose.time > film.scout_until
            if film.scout_left == 0:
                m.status = codes.FINISHED
    elif film.is_kept:
        if film.changes != m.changes:
            _look(m, film.count)
        _add_copy(m, pose, pose.kind)
    else:
        _skip(m, pose.time)


@native
def _begin_shot(m: Machine, pc: int, lanes: int, is_moment: bool) -> None:
    film, pose = m.film, m.warp.pose
    film.is_kept = not film.scout_room and (_is_in_a_scene(m) or is_moment)
    if film.is_kept:
        _catch_up(m)
    film.is_open, film.line = 1, 0
    pose.kind, pose.time, pose.lanes = kinds.WORK, m.work, lanes
    pose.pc = pc if pose.pc < 0 else pose.pc


@native
def _is_event(m: Machine, row: Row, lanes: int) -> bool:
    if codes.LOAD <= row.kind <= codes.ATOMIC:
        address = I64(slot_of(m, row, row.outputs))[first_lane(lanes)]
        space = address >> codes.SPACE_SHIFT
        return space != codes.LOCAL and space != codes.PARAMETER
    return (
        codes.EXIT <= row.kind <= codes.FENCE
        or codes.MALLOC <= row.kind <= codes.TRAP
        or codes.COUNTED_BARRIER <= row.kind <= codes.AWAIT_COPIES
    )


@native
def _note_operands(m: Machine, lane: int, is_after: bool) -> None:
    beat = m.film.beats[m.film.beat_count - 1]
    row = m.rows[beat.pc]
    for operand in range(0 if is_after else row.outputs, row.outputs if is_after else row.count):
        beat.operands[operand] = read(m, row, operand, lane)
        beat.unset |= (unset_bits(m, row, operand, lane) != 0) << operand


@native
def _follow(m: Machine, pc: int, lane: int) -> None:
    """A row's outputs are read before the thread's next row, when even a shuffle has its own."""
    film = m.film
    if film.has_open_beat:
        _note_operands(m, lane, True)
    film.has_open_beat = film.beat_count < film.beat_limit
    if film.has_open_beat:
        beat = film.beats[film.beat_count]
        beat.pc, beat.shot = pc, film.count
        film.beat_count += 1
        _note_operands(m, lane, False)


@rare
def before(m: Machine, pc: int, lanes: int) -> None:
    """Called ahead of each row of a warp that is filmed."""
    film, pose, row = m.film, m.warp.pose, m.rows[pc]
    _note_addresses(m)
    line, time = film.lines[pc], m.work
    is_rest_of_vector = film.is_open and pc and m.rows[pc - 1].order & codes.CONTINUES
    is_event = not is_rest_of_vector and _is_event(m, row, lanes)
    is_access = is_event and row.kind <= codes.ATOMIC
    time += count_lanes(lanes) if is_access else 0
    is_moment = is_access and (time == film.scenes.moment or time == film.scenes[1].moment)
    is_new_line = line != 0 and film.line != 0 and line != film.line
    is_full = is_event and (pose.kind == kinds.EVENT or (is_moment and not film.is_kept))
    if lanes != pose.lanes or is_new_line or is_full:
        end_shot(m)
    if not film.is_open:
        _begin_shot(m, pc, lanes, is_moment)
    if is_event:
        pose.kind, pose.pc, pose.time = kinds.EVENT, pc, time
        film.access_pc = pc + 1 if is_access else 0
    elif line and not film.line and pose.kind == kinds.WORK:
        pose.pc = pc
    film.line = line or film.line
    lane = film.thread - m.warp.first_thread
    if 0 <= lane < codes.WARP_SIZE and lanes >> lane & 1:
        _follow(m, pc, lane)


@rare
def on_hold(m: Machine, pc: int, lanes: int) -> None:
    _begin_shot(m, pc, lanes, False)
    m.warp.pose.kind, m.warp.pose.pc = kinds.HOLD, pc
    end_shot(m)


@rare
def on_start(m: Machine, block: Block) -> None:
    film, poses = m.film, Shot(0)
    if film.count == 0 and not film.scout_room:
        _look(m, 0)
        _add(m, kinds.BEGINNING)
    for place in range(MAX_BLOCKS):
        if film.blocks[place] == block.index:
            film.shared[place], poses = block.shared, film.poses[place * m.warps_per_block]
        elif film.shared[place] == block.shared:
            film.shared[place] = 0
    for w in range(m.warps_per_block):
        block.warps[w].pose = poses[w] if poses.address else poses
        if poses.address:
            poses[w].first_thread = block.warps[w].first_thread


@rare
def on_settled(m: Machine) -> None:
    """A barrier may have let lanes of the block go."""
    warps, released = m.block.warps, 0
    for w in range(m.warps_per_block):
        pose = warps[w].pose
        released |= (pose.waiting & ~_waiting(warps[w]) != 0) << w
        pose.waiting = _waiting(warps[w])
    if not released or m.film.scout_room:
        return
    if not _is_in_a_scene(m):
        _skip(m, m.work)
        return
    _catch_up(m)
    _add_copy(m, warps[first_lane(released)].pose, kinds.RELEASE)
    m.film.shots[m.film.count - 1].time = m.work
    for w in range(m.warps_per_block):
        if released >> w & 1:
            _add_copy(m, warps[w].pose, kinds.POSE)


@rare
def on_end(m: Machine) -> None:
    if not m.film.scout_room:
        _catch_up(m)
        _look(m, m.film.count)
        _add(m, kinds.ENDING)
