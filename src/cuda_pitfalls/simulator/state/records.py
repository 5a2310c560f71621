"""The machine's memory. A `thread` is 32 times its warp's place in the grid, plus its lane."""

from typing import Annotated

from cuda_pitfalls.simulator.native.pointers import I64, U8, U16, U32, Struct
from cuda_pitfalls.simulator.state.codes import (
    ACCESS_CLASSES,
    BARRIER_IDS,
    LISTS_REMEMBERED,
    MAX_OPERANDS,
    PLACES_REMEMBERED,
    WARP_SIZE,
)
from cuda_pitfalls.simulator.state.film import Film, Shot

PerLane = Annotated[I64, WARP_SIZE]
_MATRIX_ELEMENTS, _FRAGMENT_BYTES = 512, 8 * 4 * WARP_SIZE  # at most


class Row(Struct):
    """One instruction. An operand is an offset into the registers, or the constants if negative."""

    kind: int
    cost: int
    handler: int  # or the address of a Permutation or a Product
    target: int
    otherwise: int
    operands: Annotated[I64, MAX_OPERANDS]  # outputs, then inputs
    outputs: int
    count: int
    lane_bytes: int  # four bits per operand; 0 for a predicate, which is one mask for all lanes
    variant: int
    carried: int  # a bit per operand whose bits the handler only moves
    width: int
    alignment: int
    offset: int
    access: int
    order: int
    barred: int  # a bit per space that this kind of access cannot reach
    living: U32  # per local region: its frame plus 1, or 0 if it is out of scope here


class Permutation(Struct):
    """Deals pieces of a warp's registers out anew. Pieces count lane by lane, then by register."""

    outputs: int
    inputs: int
    piece_bytes: int
    sources: Annotated[U16, _FRAGMENT_BYTES]  # per piece of the outputs


class Fragment(Struct):
    """How a matrix lies in a warp's registers."""

    registers: int
    bits: int
    exponent_bits: int  # 0 for whole numbers
    fraction_bits: int  # any below these are ignored
    is_signed: int
    pieces: Annotated[U16, _MATRIX_ELEMENTS]  # per element, row by row; for `b`, by column


class Product(Struct):
    """a b + c, which lies as `c` does. `a` is m by k. The record begins as a Permutation does."""

    outputs: int
    inputs: int
    m: int
    n: int
    k: int
    step: int  # how many products are added between two roundings
    saturates: int
    a: Fragment
    b: Fragment
    c: Fragment


class Factor(Struct):
    """A matrix, taken apart."""

    significands: Annotated[I64, _MATRIX_ELEMENTS]
    exponents: Annotated[I64, _MATRIX_ELEMENTS]


class Workbench(Struct):
    """Where a tensor-core instruction is worked out."""

    a: Annotated[Factor, 1]
    b: Annotated[Factor, 1]
    inputs: Annotated[U8, 3 * _FRAGMENT_BYTES]
    outputs: Annotated[U8, _FRAGMENT_BYTES]


class Pool(Struct):
    """The memory for the pages of a region's planes."""

    next: int
    end: int
    chunks: int  # from `malloc`, the newest first; each begins with the address of the next
    chunk_bytes: int  # of the newest
    spare: PerLane  # written in place of a page that could not be had


class Region(Struct):
    """An array or variable. Offsets count from its first byte."""

    start: int
    size: int
    base: int  # host address; for shared and local memory, an offset from the block's or thread's
    mapped_from: int  # a stray access between these two hits whatever lies there,
    mapped_to: int
    slack_below: int  # one that is this much further hits nothing,
    slack_above: int  # and any other is an illegal address
    read_only: int
    starts_set: int
    set_bits: int  # the address of a plane with a 1 for each bit that has a value; 0 if all have
    marks: int  # the address of a byte for each byte, which tells how this launch has touched it
    marked_from: int
    marked_to: int
    data_bytes: U8  # per byte of an element: 0xFF, or 0 for padding
    element_size: int
    is_struct: int  # of an element; it is neither if its type is unknown, or bytes
    is_scalar: int
    cell_shift: int  # races are tracked in cells as small as its narrowest access
    tracked: int  # a bit per class of access that could race here
    only_read_in: int  # the last launch, plus 1, that could do nothing else to it
    history: Annotated[I64, ACCESS_CLASSES]  # per class; for shared memory, from the block's
    plane_bytes: int
    pool: Pool
    is_packed: int  # whether its pages are, for as long as their stamps fit
    keeps_all: int  # whether two witnesses per cell are too few
    first_uses: I64  # a plane, if the region is both written and read with `__ldg`
    tags: int  # the address of one for every two bytes, in a run that follows NaNs


class Window(Struct):
    """Addresses of the host's that stand for a region: pinned or managed memory, and around it."""

    first: int
    end: int
    to_region: int  # what turns one of them into the region's address


class History(Struct):
    """Heads three planes of stamps, by cell: the latest access, another, and a list of the rest."""

    newest: int
    newest_other: int
    additions: int  # changes whenever one of its lists grows
    unused: Annotated[I64, 5]


class Witnesses(Struct):
    """A link in such a list: lanes of one warp that made the same access."""

    stamp: int
    lanes: int
    next: int


class Knowledge(Struct):
    """Per lane, edges to the synchronisation that it knows of."""

    known: PerLane  # happened before it
    seen_in_block: PerLane  # will have, after a fence
    seen_in_device: PerLane
    fenced_in_block: PerLane  # what a flag that it raises passes on
    fenced_in_device: PerLane
    published: PerLane


class Node(Struct):
    """A point of synchronisation. An edge to it is its index above a mask of its warp's lanes."""

    moment: int
    first_thread: int
    warp_floor: int
    block_floor: int
    earlier_in_block: int
    left: int
    right: int
    reached: int  # the search's number above the lanes reached


class Flag(Struct):
    """What a location that threads synchronise through has had released to it."""

    location: int
    block: int  # plus 1; 0 for the whole device
    edge: int
    generation: int


class Copy(Struct):
    """Four bytes on their way to shared memory."""

    next: int  # in its lane's queue
    serial: int  # the same for the lanes of one access
    group: int
    pc: int
    thread: int
    where: int  # an address
    value: int
    unset_bits: int
    origin: int


class Tie(Struct):
    """The copies that some lanes began up to a `serial`. It takes the room of a Copy."""

    next: int
    serial: int
    warp: int
    lanes: int


class Mbarrier(Struct):
    """What lies behind a `cuda::barrier`."""

    owner: int  # its block's index plus 1, once it is initialised
    phase: int
    expected: int
    pending: int
    pending_bytes: int
    gathered: int  # an edge to all arrivals so far,
    released: int  # and to those of the phases that are over
    ties: int  # of this phase
    due_ties: int


class CountedBarrier(Struct):
    expected: int
    arrived: int
    waiting: int  # a bit per warp
    gathered: int  # an edge
    votes: int
    pc: int  # of the first arrival
    thread: int


class Queues(Struct):
    """Per lane of a warp, its copies in flight, and how often it has tested a phase in vain."""

    first: PerLane
    last: PerLane
    committed: PerLane  # groups
    tied: PerLane  # a serial
    failures: PerLane
    failing_since: int


class Asynchrony(Struct):
    """A block's asynchronous copies and barriers."""

    in_flight: int
    serial: int
    copies_used: int
    spare_copies: int
    spare_count: int
    mbarrier_changes: int
    queues: Annotated[Queues, WARP_SIZE]  # per warp
    counted: Annotated[CountedBarrier, BARRIER_IDS]


class Warp(Struct):
    registers: int
    first_thread: int
    present: int
    alive: int
    group_count: int
    parked: int  # lanes that gave way to others
    at_barrier: int
    at_collective: int
    at_counted: int
    held: int  # lanes that wait until no other can move
    pose: Shot  # 0 unless it is filmed
    is_counted: int  # whether the barrier there has taken its arrival
    floor: int  # accesses stamped below this came before its last full sync
    unset_slots: int
    raced_at: int  # the moment at which a lane wrote what another had read; 0 once it is heeded
    stalled: int  # turns that it will miss
    idle: int  # lanes whose polling found nothing new
    idle_since: int
    has_polled: int  # until then, no fingerprint needs its `local_hashes`
    locals: int
    knowledge: Knowledge
    groups: PerLane  # ready lanes: pc above mask, lowest pc last
    pcs: PerLane  # of the lanes that are in no group
    local_hashes: PerLane
    idle_at: PerLane  # the POLL row of the loop that found each lane idle
    cuda_stack: PerLane  # the bytes that a GPU would be using
    last_places: Annotated[I64, PLACES_REMEMBERED]  # by pc, the offset of its last access,
    last_steps: Annotated[I64, PLACES_REMEMBERED]  # and how far that had moved


class Block(Struct):
    index: int
    first_thread: int
    warps: Warp
    shared: int
    history: int
    floor: int  # accesses stamped below this came before its last barrier
    has_knowledge: int
    has_news: int
    has_diverged: int
    next_warp: int
    step: int
    asynchrony: Asynchrony
    bound_for: U32  # per word of shared memory, the Copy in flight to it, or 0
    mbarriers: Mbarrier  # per eight bytes of shared memory
    copies: Copy


class BlockLayout(Struct):
    """Where each part of a resident block's memory begins."""

    warps: int  # these eight count from the Block
    shared: int
    history: int
    asynchrony: int
    bound_for: int
    mbarriers: int
    copies: int
    registers: int  # the first warp's; each next warp's are `warp_bytes` further on
    warp_bytes: int
    knowledge: int  # these two count from a warp's registers
    locals: int


class Access(Struct):
    """Lanes of the running warp, reading or writing one region."""

    pc: int
    lanes: int
    space: int
    region: Region
    width: int
    start: int  # the address of offset 0
    base: int  # the host address of offset 0, for lane 0
    lane_stride: int
    set_plane: int  # how far from the data its set bits lie, and origins as far again; or 0
    addresses: I64  # these three are per lane
    offsets: I64
    changes: I64  # old value xor new
    aimed_in: int  # the launch, plus 1, if the row's next access may take the region for granted
    first: int  # the lowest address that is inside it,
    count: int  # and how many are
    home: int  # `base`, less the block's or the warp's own part of it
    shaped: int  # the lanes for which the rest holds
    in_runs: int
    in_crowds: int
    starts: int  # the first lane of each run and crowd
    shape: PerLane  # the offsets, but for a shift


class Allocation(Struct):
    offset: int
    size: int
    pc: int
    launch: int
    thread: int
    freed_at: int  # pc plus 1


class Heap(Struct):
    allocations: Allocation
    issued: int
    in_use: int
    limit: int
    top: int
    free_lists: Annotated[I64, 32]
    links: int


class Report(Struct):
    """One example of a fault, and how often it happened."""

    kind: int
    pc: int
    other_pc: int
    tag: int
    rank: int
    count: int
    thread: int
    other_thread: int
    where: int  # an address
    detail: int
    time: int  # the machine's work by then


class Origin(Struct):
    """Where an unset value was picked up."""

    pc: int
    thread: int
    where: int  # an address; for a shuffle, the absent lane above a mask of those that took part
    cause: int
    is_copy: int  # of global memory or a member, not yet computed with; the next is for after that
    is_member: int  # of a struct in local or shared memory


class Birth(Struct):
    """Where a NaN or an infinity began."""

    cause: int
    launch: int
    pc: int
    thread: int
    value: int  # or the address that was read
    forms: int
    first: int  # the operands
    second: int
    third: int
    parent: int  # the tag of an infinity that became this NaN


class Births(Struct):
    table: Birth  # from 1 on
    count: int
    limit: int
    forms: I64  # per pc
    arguments: I64  # per pc, a bit for each operand that is one of the kernel's
    values: Annotated[I64, MAX_OPERANDS]  # the operands in hand, of one lane
    tags: Annotated[I64, 4 * MAX_OPERANDS]
    elements: Annotated[I64, MAX_OPERANDS]
    saved: Annotated[I64, MAX_OPERANDS * WARP_SIZE]
    dealt: Annotated[I64, 3 * _FRAGMENT_BYTES // 2]  # the tags that go to other lanes


class Cost(Struct):
    """Of one instruction's requests to one array, or to shared memory."""

    key: int
    launch: int  # the first that made one
    pc: int
    requests: int
    lanes: int
    cost: int
    least: int
    regions: int  # a bit for each shared one
    worst_waste: int
    worst_lanes: int
    addresses: PerLane  # of those


class Event(Struct):
    kind: int
    request: int  # the same for the lanes of one access
    time: int  # the machine's work by then
    launch: int
    pc: int
    thread: int
    where: int  # an address
    value: int


class Trace(Struct):
    """The last `capacity` events of the watched threads or addresses."""

    events: Event
    capacity: int
    count: int
    requests: int
    per_warp: int  # keep one lane of each access: the one at a watched address, or the first
    launch: int  # of the watched threads; -1 for every launch
    first_thread: int
    thread_count: int
    other_first_thread: int
    first_address: int
    address_count: int
    blocks_left: int  # the launch ends once so many watched blocks have, unless this is 0
    births: Births  # if NaNs are followed in the watched blocks alone
    excused: int  # a bit for each space in which races are not looked for
    excused_now: int  # in the block that is running
    raced: int  # a bit for each space in which one was found
    has_drifted: int  # whether one changed the schedule


class Machine(Struct):
    # The program.
    rows: Row
    entry: int
    constants: int
    zero: int
    register_bytes: int
    preset: int  # per warp of a block, the first `preset_bytes` of its registers
    preset_bytes: int
    orders: int  # whether it has fences, acquire, release or partial warp syncs
    polls: int
    syncs_warps: int
    moves_frames: int  # whether it uses the frame pointer
    marks_locals: int
    is_asynchronous: int  # whether it has asynchronous copies, mbarriers or counted barriers
    kernel_frame: int  # the bytes of stack that it would begin with on a GPU
    # The launch.
    launch: int
    grid: Annotated[I64, 3]
    block_count: int
    threads_per_block: int
    warps_per_block: int
    multiprocessors: int
    capacity: int
    shared_bytes: int
    layout: BlockLayout
    copy_limit: int  # per block
    stack_bytes: int
    regions: Annotated[I64, 8]  # per space, an array of Region
    region_counts: Annotated[I64, 8]
    heap: Heap
    windows: Window  # in the order of their addresses
    window_count: int
    cuda_stack_bytes: int  # a thread's, where the compiler cannot tell how many it needs
    seed: int
    keeps_leftovers: int  # whether unset global memory reads as it lies, and not as garbage
    schedule: int
    budget: int
    # The schedule.
    status: int
    random: int
    slot_bytes: int
    slot_stride: int  # in a run that follows NaNs, a slot's tags follow it
    next_slot: int
    spare_slots: int  # from there on
    admissions: int  # blocks that are about to start, each in a new slot
    slot_limit: int
    slots_used: int
    resident: I64
    resident_count: int
    wave: I64
    wave_left: int
    started: int
    finished: int
    cursor: int
    position: int
    block: Block
    warp: Warp
    turn: int
    work: int
    work_at_last_exit: int
    toil: int  # since then: what the checks and the schedule have cost, in the same units
    work_at_last_admission: int
    changes: int
    progressed: int
    suspected: int
    quiet_sweeps: int
    stopped_pc: int
    stopped_lanes: int
    prints_left: int
    prints_dropped: int
    time: int
    hold_time: int  # this and the next three are a `Hold`'s; 0 if there is none, or no more
    hold_thread: int
    hold_lanes: int
    hold_until: int
    held_warp: Warp
    # The checks. A stamp is [moment][thread][pc], and `moment` is kept shifted into place.
    moment: int
    tick: int
    thread_shift: int
    floor: int
    conflicts: U8
    rivals: I64
    witnesses: Witnesses
    witness_count: int
    witness_limit: int
    spare_witnesses: int
    witness_additions: int
    nodes: Node
    node_count: int
    node_limit: int
    newest_node: I64  # per block
    flags: Flag
    flag_count: int
    flag_mask: int
    search: int
    search_root: int
    search_cursor: int
    reports: Report
    report_count: int
    last_report: Report
    last_race: Report  # if it holds for any lane of the warp
    origins: Origin
    origin_count: int
    origin_at: U8  # per pc
    trace: Trace
    film: Film  # 0 unless the launch is filmed
    births: Births  # 0 unless NaNs are being followed
    costs: Cost  # a table by hash; 0 unless they are being counted
    cost_places: I64  # those that are in use
    cost_count: int
    marked: I64  # the start of each region that has marks from this launch; 0 if none are kept
    marked_count: int
    malloc: int  # the C library's functions
    madvise: int
    access: Access  # the one in hand
    accesses: Access  # by pc
    addresses: PerLane  # these three serve whichever is in hand
    offsets: PerLane
    differences: PerLane
    lists_in_order: Annotated[I64, LISTS_REMEMBERED]
    scratch: Annotated[I64, 4 * WARP_SIZE]
    workbench: Annotated[Workbench, 1]
