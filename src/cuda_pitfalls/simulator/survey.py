"""How the launches so far use each array, each variable and the heap."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import reach
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.reach import Use
from cuda_pitfalls.work.plan import Buffer, Launch, Pointer

Owner: TypeAlias = Buffer | tuple[Module, int] | reach.Root  # a variable has an index in its module


class Survey:
    def __init__(self) -> None:
        self.orders = False  # whether any launch has fences or partial warp syncs
        self._direct: dict[Owner, Use] = {}
        self._stored: set[Owner] = set()  # those whose address may have been written to memory
        self._through_memory = Use()
        self._told: dict[Owner, tuple[Use, bool]] = {}

    def use_of(self, owner: Owner) -> Use:
        use = self._direct.get(owner, Use())
        return use.merged(self._through_memory) if owner in self._stored else use

    def add(self, launches: Sequence[tuple[Launch, Translation]]) -> dict[Owner, Use]:
        """Returns the owners whose use has changed."""
        before = self.orders, self._through_memory
        for program in {program for _, program in launches}:
            self.orders |= program.orders
            self._through_memory = self._through_memory.merged(
                program.reach.of(reach.ANYWHERE, False)
            )
        named = {(each[1], *pair) for each in launches for pair in _owners(*each)}
        for program, root, owner in named:
            self._direct[owner] = program.reach.of(root, False).merged(
                self._direct.get(owner, Use())
            )
            if root in program.reach.stored or (codes.PARAMETER, 0) in program.reach.uses:
                self._stored.add(owner)
        owners: Iterable[Owner] = {owner for _, _, owner in named}
        if before != (self.orders, self._through_memory):
            owners = self._direct
        now = {owner: (self.use_of(owner), self.orders) for owner in owners}
        changed = {owner: told[0] for owner, told in now.items() if self._told.get(owner) != told}
        self._told |= now
        return changed


def _owners(launch: Launch, program: Translation) -> Iterator[tuple[reach.Root, Owner]]:
    for parameter, argument in launch.passed:
        if isinstance(argument, Pointer):
            yield (reach.ARGUMENTS, parameter.offset), argument.buffer
    for index in program.symbols.variables:
        yield (codes.VARIABLE, index), (program.kernel.module, index)
    yield reach.HEAP, reach.HEAP
