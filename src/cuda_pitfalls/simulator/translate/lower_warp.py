"""Barriers, and the instructions that a warp's lanes take together."""

from cuda_pitfalls.compiler.ptx import literal, type_bits
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.emitter import Emitter, UnsupportedError, listed
from cuda_pitfalls.simulator.translate.ops import number

# Per opcode, less its type: the variant, and the types of its outputs and of its inputs before the
# mask. "" stands for the opcode's own type.
_COLLECTIVES = {
    "bar.warp.sync": (codes.SYNC, (), ()),
    "shfl.sync.idx": (codes.SHUFFLE_INDEX, ("b32", "pred"), ("b32",) * 3),
    "shfl.sync.up": (codes.SHUFFLE_UP, ("b32", "pred"), ("b32",) * 3),
    "shfl.sync.down": (codes.SHUFFLE_DOWN, ("b32", "pred"), ("b32",) * 3),
    "shfl.sync.bfly": (codes.SHUFFLE_XOR, ("b32", "pred"), ("b32",) * 3),
    "vote.sync.all": (codes.VOTE_ALL, ("pred",), ("pred",)),
    "vote.sync.any": (codes.VOTE_ANY, ("pred",), ("pred",)),
    "vote.sync.uni": (codes.VOTE_SAME, ("pred",), ("pred",)),
    "vote.sync.ballot": (codes.BALLOT, ("b32",), ("pred",)),
    "match.any.sync": (codes.MATCH_ANY, ("b32",), ("",)),
    "match.all.sync": (codes.MATCH_ALL, ("b32", "pred"), ("",)),
    **{
        f"redux.sync.{name}": (codes.REDUCE, ("",), ("",))
        for name in ("add", "min", "max", "and", "or", "xor")
    },
}
_BARRIERS = {
    "sync": codes.SYNC,
    "arrive": codes.ARRIVE_ONLY,
    "popc": codes.VOTE_COUNT,
    "and": codes.VOTE_ALL,
    "or": codes.VOTE_ANY,
}


def collective(e: Emitter, opcode: str, operands: list[str]) -> None:
    stem, _, t = opcode.rpartition(".")
    stem = next((each for each in _COLLECTIVES if {*each.split(".")} == {*stem.split(".")}), stem)
    if stem == "activemask":
        e.emit(codes.COLLECTIVE, (lanes := e.new(32),), variant=codes.ACTIVE_MASK)
        e.write(operands[0], lanes)
        return
    if not (found := _COLLECTIVES.get(opcode) or _COLLECTIVES.get(stem)) or t == "f32":
        raise UnsupportedError
    variant, outputs, inputs = found
    results = listed(operands.pop(0)) if outputs else []
    outs = tuple(e.new(type_bits(each or t)) for each in outputs)
    ins = tuple(
        e.read(text, each or t) for text, each in zip(operands, (*inputs, "b32"), strict=True)
    )
    update = f"update.{stem.rpartition('.')[2]}.{t}" if variant == codes.REDUCE else ""
    # Only CUDA's own functions take a width. Libraries give the instruction any bits.
    has_width = "__shfl" in e.function.name
    e.emit(codes.COLLECTIVE, outs, ins, variant=variant, name=update, width=has_width)
    for text, value in zip(results, outs, strict=False):
        e.write(text, value)


def elect(e: Emitter, operands: list[str]) -> None:
    """The lowest lane of the mask is the leader."""
    ins = number(1, 1), e.read(operands[1], "b32")
    e.emit(codes.COLLECTIVE, (members := e.new(32),), ins, variant=codes.BALLOT)
    leader = e.compute("clz.b32", 32, e.compute("brev.b32", 32, members))
    is_leader = e.compute("setp.eq.u32", 1, leader, e.read("%laneid", "u32"))
    for text, value in zip(listed(operands[0]), (leader, is_leader), strict=True):
        e.write(text, value)


def barrier(e: Emitter, words: list[str], operands: list[str]) -> None:
    """One with an id of its own is counted too, since warps may reach it at different places."""
    action, *rest = (word for word in words if word not in ("cta", "aligned"))
    if (variant := _BARRIERS.get(rest[0] if action == "red" else action)) is None:
        raise UnsupportedError
    result = operands.pop(0) if action == "red" else ""
    outs = (e.new(type_bits(rest[1])),) if result else ()
    votes = (e.read(operands.pop(), "pred"),) if result else ()
    fixed_id = literal(operands[0], "u32")
    if fixed_id or operands[1:]:
        count = e.read(operands[1], "u32") if operands[1:] else number(-1, 64)
        ins = e.read(operands[0], "u32"), count, *votes
        e.emit(codes.COUNTED_BARRIER, outs, ins, variant=variant)
    else:
        barrier_id = e.resize(e.read(operands[0], "u32" if fixed_id is None else "u64"), 64)
        # The second input is a place for the number that `passes` gives it.
        e.emit(codes.BARRIER, outs, (barrier_id, number(0, 64), *votes), variant=variant)
    for value in outs:
        e.write(result, value)
