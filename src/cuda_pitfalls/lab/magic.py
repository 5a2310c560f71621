"""The cell magics. After `%%fix lab`, the rest of the cell is the learner's version."""

from typing import Protocol, runtime_checkable

from IPython.core import magic as shell_magic

from cuda_pitfalls.lab import interrupts, program_cell
from cuda_pitfalls.support.cells import magic_first
from cuda_pitfalls.support.errors import UsageError


@runtime_checkable
class Fixable(Protocol):
    def use(self, source: str) -> None: ...


def register() -> None:
    if not (shell := interrupts.shell()):
        return

    def fix(line: str, cell: str) -> None:
        """Make this cell the version that the lab runs and checks."""
        name = line.strip() or "lab"
        try:
            lab = shell.ev(name)
        except Exception:
            lab = None
        if not isinstance(lab, Fixable):
            raise UsageError(
                f"`{name}` is not a lab. Run the cells above this one, and then this one again."
            )
        lab.use("\n" + cell)  # the magic's own line is line 1 of the cell
        print(f"Compiled. The lab now runs your version, and {name}.check() judges it.")

    shell.register_magic_function(fix, "cell")
    shell.register_magic_function(shell_magic.no_var_expand(program_cell.cuda), "cell")
    if magic_first not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(magic_first)
