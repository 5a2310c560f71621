"""Asynchronous copies, as loads and deferred stores, and the mbarriers that can wait for them."""

from cuda_pitfalls.compiler.ptx import literal
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import lower_memory
from cuda_pitfalls.simulator.translate.emitter import Emitter, UnsupportedError
from cuda_pitfalls.simulator.translate.lower_memory import NOT_GLOBAL, NOT_SHARED, move_words
from cuda_pitfalls.simulator.translate.ops import Operand, Register, bits_of, label, number

_LIBRARY_BULK_COPY = "__cp_async_bulk_shared_global"
_ONE = number(1, 32)


def copy(e: Emitter, words: list[str], operands: list[str]) -> None:
    match words:
        case ["async", "ca" | "cg", *_]:
            _copy(e, operands[:-1] if "L2::cache_hint" in words else operands)
        case ["async", "commit_group"]:
            e.emit(codes.COMMIT_COPIES)
        case ["async", "wait_group"]:
            e.emit(codes.AWAIT_COPIES, offset=int(operands[0], 0))
        case ["async", "wait_all"]:
            e.emit(codes.COMMIT_COPIES)
            e.emit(codes.AWAIT_COPIES)
        case ["async", "mbarrier", "arrive", *_]:
            barrier = _address(e, operands[0], lower_memory.names_shared(words))
            _operate(e, codes.TIE, barrier, number("noinc" in words, 32))
        case ["async", "bulk", _, "global", "mbarrier::complete_tx::bytes"] if _is_librarys(e):
            _copy_in_bulk(e, *operands)
        case _:
            raise UnsupportedError


def _is_librarys(e: Emitter) -> bool:
    """`cuda::memcpy_async` may choose Hopper's bulk copy. Optimised code runs after debug code."""
    is_in_a_header = e.place is None or not e.symbols.is_described
    return is_in_a_header and any(
        _LIBRARY_BULK_COPY in name for name in e.symbols.module.ptx.functions
    )


def _address(e: Emitter, text: str, is_shared: bool) -> Operand:
    address, offset = lower_memory.address_in(e, text, is_shared)
    return e.compute("add.s64", 64, address, number(offset, 64)) if offset else address


def _defer(e: Emitter, to: Operand, words: list[Register]) -> None:
    move_words(e, codes.STORE, to, 0, words, order=codes.IS_DEFERRED, barred=NOT_SHARED)


def _copy(e: Emitter, operands: list[str]) -> None:
    """A last operand says how many bytes to read, or whether to read none. The rest are zeros."""
    to, source = _address(e, operands[0], True), _address(e, operands[1], False)
    size = int(operands[2], 0)
    words, given = [e.new(32) for _ in range(size // 4)], operands[-1]
    if (fixed := literal(given, "u32")) is not None and fixed >= size:
        move_words(e, codes.LOAD, source, 0, words, barred=NOT_GLOBAL)
    else:
        for word in words:
            e.assign(word, number(0, 32))
        if fixed is not None:
            _load_bytes(e, source, words, fixed, None)
        elif (register := e.register(given.lstrip("!"))) is not None and bits_of(register) == 1:
            with e.unless(e.read(given, "pred")):
                move_words(e, codes.LOAD, source, 0, words, barred=NOT_GLOBAL)
        else:
            count = e.read(given, "u32")
            with e.unless(is_short := e.compute("setp.lt.u32", 1, count, number(size, 32))):
                move_words(e, codes.LOAD, source, 0, words, barred=NOT_GLOBAL)
            with e.unless(e.compute("not.pred", 1, is_short)):
                _load_bytes(e, source, words, size - 1, count)
    _defer(e, to, words)


def _load_bytes(
    e: Emitter, source: Operand, words: list[Register], most: int, count: Operand | None
) -> None:
    """Up to `most` of them, or each lane's own `count`."""
    done = e.routine.numbering.label()
    for at in range(most):
        if count is not None:
            e.branch(e.compute("setp.le.u32", 1, count, number(at, 32)), done)
        e.emit(
            codes.LOAD,
            (byte := e.new(8),),
            (source,),
            width=1,
            alignment=1 if at else 4 * len(words),
            offset=at,
            barred=NOT_GLOBAL,
            is_continuation=at > 0,
        )
        ins = e.resize(byte, 32), words[at // 4], number(at % 4 * 8, 32), number(8, 32)
        e.emit(codes.COMPUTE, (words[at // 4],), ins, name="bfi.b32")
    e.routine.ops.append(label(done))


def _copy_in_bulk(e: Emitter, *operands: str) -> None:
    to, source, barrier = (_address(e, operands[n], n != 1) for n in (0, 1, 3))
    size, at = e.read(operands[2], "u32"), e.assign(e.new(32), number(0, 32))
    e.routine.ops.append(label(again := e.routine.numbering.label()))
    with e.unless(e.compute("setp.ge.u32", 1, at, size)):
        words = [e.new(32) for _ in range(4)]
        here, there = (e.compute("mad.wide.u32", 64, at, _ONE, each) for each in (source, to))
        move_words(e, codes.LOAD, here, 0, words, barred=NOT_GLOBAL)
        _defer(e, there, words)
        e.emit(codes.COMPUTE, (at,), (at, number(16, 32)), name="add.u32")
        e.emit(codes.JUMP, targets=(again,))
    _operate(e, codes.TIE, barrier, number(0, 32))
    _operate(e, codes.EXPECT_BYTES, barrier, e.compute("neg.s32", 32, size))


def _operate(e: Emitter, variant: int, barrier: Operand, amount: Operand, *outs: Register) -> None:
    """The barrier's own bytes are accessed too, so that its place and its start are checked."""
    fields = {"width": 8, "alignment": 8, "barred": NOT_SHARED}
    if variant == codes.INITIALISE:
        word = e.resize(amount, 64)
        e.emit(codes.STORE, (), (barrier, word), access=codes.WRITE, **fields)
    else:
        word, fields["order"] = e.new(64), codes.OF_MBARRIER
        e.emit(codes.LOAD, (word,), (barrier,), access=codes.BLOCK_ATOMIC_READ, **fields)
    e.emit(codes.MBARRIER, outs, (barrier, amount, word), variant=variant)


def mbarrier(e: Emitter, words: list[str], operands: list[str]) -> None:
    action = words[0]
    if any("cluster" in word for word in words):
        raise UnsupportedError
    if action == "pending_count":
        e.write(operands[0], e.resize(e.read(operands[1], "b64"), 32))
        return
    result = "_" if operands[0].startswith("[") else operands.pop(0)
    barrier = _address(e, operands[0], lower_memory.names_shared(words))
    if action in ("test_wait", "try_wait"):
        parity = e.read(operands[1], "b32" if "parity" in words else "b64")
        if "parity" not in words:
            parity = e.compute("shr.u64", 64, parity, number(32, 32))
        _operate(e, codes.TEST, barrier, parity, is_over := e.new(1))
        e.write(result, is_over)
        return
    amount = e.read(operands[1], "u32") if operands[1:] else _ONE
    if "expect_tx" in words:
        _operate(e, codes.EXPECT_BYTES, barrier, amount)
        amount = _ONE
    if action in ("arrive", "arrive_drop"):
        variant = codes.ARRIVE if action == "arrive" else codes.DROP
        _operate(e, variant, barrier, amount, token := e.new(64))
        e.write(result, token)
    elif action == "init":
        _operate(e, codes.INITIALISE, barrier, amount)
    elif action not in ("expect_tx", "inval"):
        raise UnsupportedError
