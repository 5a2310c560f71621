"""The numbers that Python and native code agree on."""

from cuda_pitfalls.work.plan import WARP_SIZE as WARP_SIZE

ALL_LANES = (1 << WARP_SIZE) - 1

# An address carries what it came from: [space: 3 bits][region: 12][position: 48]. Position starts
# mid-range, so an index that strays either way keeps its region. A heap address has a 20-bit
# allocation number in place of the region. A local one has its frame, in 16s, in bits 32 to 47.
SPACE_SHIFT, REGION_SHIFT, MAX_REGIONS, MIDDLE = 60, 48, 1 << 12, 1 << 47
NOWHERE, GLOBAL, VARIABLE, SHARED, LOCAL, HEAP, PARAMETER, FUNCTION = range(8)
ALLOCATION_SHIFT, MAX_ALLOCATIONS, HEAP_MIDDLE = 40, 1 << 20, 1 << 39
FRAME_SHIFT, FRAME_UNIT, FRAME_MASK, LOCAL_MIDDLE = 32, 16, 0xFFFF, 1 << 31
# Where threads may pass local addresses to each other, each adds its mark above any real offset.
OWNER_SHIFT, OWNER_MARKS = 20, 2039
# Inline PTX cuts a shared address to 32 bits, so it has its region a second time, within those.
SHARED_TAG_SHIFT = 20

# What a row does.
(
    COMPUTE,
    BRANCH,
    JUMP,
    LOAD,
    STORE,
    ATOMIC,
    EXIT,
    BARRIER,
    COLLECTIVE,
    FENCE,
    ENTER_FRAME,
    UNDEFINE,
    POLL,
    STOP_POLLING,
    CLOCK,
    MALLOC,
    FREE,
    PRINT,
    ASSERT,
    TRAP,
    ACCUSE,
    CONFINE,
    GROW_STACK,
    COUNTED_BARRIER,
    MBARRIER,
    COMMIT_COPIES,
    AWAIT_COPIES,
    FOLLOW,
    UNSUPPORTED,
) = range(29)

# Variants of BARRIER, COUNTED_BARRIER and COLLECTIVE. The last three are the tensor cores'.
(
    SYNC,
    VOTE_ALL,
    VOTE_ANY,
    VOTE_COUNT,
    VOTE_SAME,
    BALLOT,
    MATCH_ANY,
    MATCH_ALL,
    REDUCE,
    SHUFFLE_INDEX,
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_XOR,
    ACTIVE_MASK,
    ARRIVE_ONLY,
    AGREE_ON_TILE,
    PERMUTE,
    MULTIPLY,
) = range(18)
BARRIER_IDS = 16

# Variants of MBARRIER. To TIE is to have its phase bring the thread's copies in flight.
INITIALISE, ARRIVE, DROP, EXPECT_BYTES, TIE, TEST = range(6)

# Variants of COMPUTE: how unset bits pass from its inputs to its result.
MIXES_BITS, MOVES_BITS, ANDS_BITS, ORS_BITS, XORS_BITS, COPIES = range(6)

# Variants of FOLLOW: a library call's operand behind a pointer; its result; one behind a pointer.
OPERAND_AT, RESULT, RESULT_AT = range(3)

# Variants of ATOMIC, and of POLL: whether the loop reads with atomic or volatile loads.
UPDATE, COMPARE_AND_SWAP = range(2)
WEAK, STRONG = range(2)

# Classes of memory access. An OVERWRITTEN write is one whose value a later write replaced.
(
    READ,
    WRITE,
    OVERWRITTEN,
    VOLATILE_READ,
    FLAG_WRITE,
    ATOMIC_READ,
    ATOMIC_WRITE,
    BLOCK_ATOMIC_READ,
    BLOCK_ATOMIC_WRITE,
) = range(9)
ACCESS_CLASSES = 9

# Bits of `Row.order`. A load that READS_BACK takes what its own statement has just stored.
ACQUIRES, RELEASES, WHOLE_DEVICE, OBSERVES, READ_ONLY_CACHE, READS_BACK = 1, 2, 4, 8, 16, 32
CONTINUES = 64  # in the next row: no other warp comes between the parts of a vector
# A store that IS_DEFERRED is an asynchronous copy's. An access BY_WHOLE_WARP is wmma's, which does
# not say what lane makes it.
IS_DEFERRED, BY_WHOLE_WARP = 128, 256
OF_MBARRIER = 512  # a read of its own bytes, which gives no order

# Schedules. In the second, each block, warp and lane takes the turns of its neighbour. In the
# third, the lanes that call `__activemask()` together are told that they came in two groups.
USUAL, ROTATED, SPLIT = range(3)

# Why `advance` returned.
(
    RUNNING,
    PAUSED,
    PRINTING,
    NEEDS_SLOTS,
    FINISHED,
    ILLEGAL_ADDRESS,
    MISALIGNED_ADDRESS,
    INVALID_ADDRESS_SPACE,
    ASSERTED,
    TRAPPED,
    DEADLOCKED,
    TIMED_OUT,
    MET_UNSUPPORTED,
    OUT_OF_ROOM,
    OUT_OF_MEMORY,
    LOCATING,  # set by Python, to have `access.addresses` located in place of a run
) = range(16)

# What a report is about.
(
    OUT_OF_BOUNDS,
    USE_AFTER_FREE,
    BAD_FREE,
    PAST_MEMBER,
    DEAD_LOCAL,
    FOREIGN_LOCAL,
    WRONG_SPACE,
    STACK_OVERFLOW,
    PAST_CUDA_STACK,
    NEAR_CUDA_STACK,
    MISALIGNED,
    MISALIGNED_TILE,
    BAD_TILE_STRIDE,
    RACE,
    COPY_IN_FLIGHT,
    STALE_CACHE,
    UNSET,
    PROVEN_BY_COMPILER,
    DIFFERENT_BARRIERS,
    DIFFERENT_BARRIER_IDS,
    DIFFERENT_PASSES,
    SKIPPED_BARRIER,
    MASK_OMITS_CALLER,
    MASK_NAMES_ABSENT,
    BAD_SHUFFLE_WIDTH,
    BAD_SHUFFLE_STEP,
    PART_OF_A_WARP,
    DIFFERENT_TILES,
    BAD_BARRIER_ID,
    BAD_BARRIER_COUNT,
    DIFFERENT_COUNTS,
    COUNT_HAS_LEFT,
    COUNT_NEVER_MET,
    PHASE_NEVER_ENDS,
    STUCK,
    ENDLESS,
    FAILED_ASSERT,
    TRAP_REACHED,
    HEAP_FULL,
    HISTORY_FULL,
) = range(40)
MAX_REPORTS, MAX_ORIGINS = 256, 256

# What an event in the trace is.
(
    READ_EVENT,
    WRITE_EVENT,
    ATOMIC_EVENT,
    RACE_EVENT,
    STRAY_EVENT,
    UNSET_EVENT,
    BARRIER_EVENT,
    EXIT_EVENT,
    COPY_EVENT,  # an asynchronous copy begins; its landing is the write
) = range(9)

# The forms of floats; a PAIR is two in one register. An operation has four bits for its result's,
# and for each operand's. One that does no arithmetic has 0, or SELECTS.
HALF, BFLOAT, FLOAT, DOUBLE, INT = range(1, 6)  # the last only for an operand, as of `ldexpf`
FORM, PAIR, MOST_FLOATS, SELECTS = 7, 8, 3, -1
# How a NaN or an infinity began, and the tags of those that have no `Birth`.
COMPUTED, NEVER_SET, READ_ASTRAY = range(3)
SPELLED_OUT, PASSED, LOST = -1, -2, -3
TAG_BYTES = 4  # for each byte of memory

SLOT_SHIFT = 6  # every register starts on a multiple of 64 bytes
MAX_OPERANDS = 8
FIRST_BLOCKS = 4  # more start only when these wait
STRIDED, SPACING_SHIFT, PHASES_SHIFT, STRIDED_STAMP_SHIFT = 2, 2, 4, 12  # see checks/planes.py
PAGE_CELLS = WARP_SIZE
HUGE_PAGE = 2 * 2**20
LISTS_REMEMBERED, ROWS_REMEMBERED, PLACES_REMEMBERED = 1024, 128, 32
