"""Run as a program: writes the object code of `scheduler.advance` to standard output."""

import gc
import sys
from typing import Any

import llvmlite.binding as llvm

from cuda_pitfalls.simulator.machine import core
from cuda_pitfalls.simulator.machine.scheduler import advance
from cuda_pitfalls.simulator.native import jit, linking
from cuda_pitfalls.simulator.native.marks import Mark, marked

_ATTRIBUTES = {Mark.INLINE: "alwaysinline", Mark.RARE: "noinline"}

# Numba's functions take places for a result and an exception before their own arguments.
_ENTRY = """
declare i32 @"{inner}"(i8**, i8**, i64)
define void @{outer}(i64 %machine) {{
  %result = alloca i8*
  %exception = alloca i8*
  call i32 @"{inner}"(i8** %result, i8** %exception, i64 %machine)
  ret void
}}
"""


def _symbol(compiled: Any) -> str:
    (overload,) = compiled.overloads.values()
    return str(overload.fndesc.mangled_name)


def _optimised_module() -> Any:
    compiled = jit.compile_marked()
    attributes = {
        _symbol(compiled[function]): _ATTRIBUTES[mark]
        for function, mark in marked.items()
        if mark in _ATTRIBUTES
    }
    main = compiled[advance]
    module = linking.parse(main.inspect_llvm(main.signatures[0]))
    entry = _ENTRY.format(inner=_symbol(main), outer=core.SYMBOL)
    module.link_in(linking.parse(entry))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != core.SYMBOL:
            value.linkage = "internal"
        if value.name in attributes:
            value.add_function_attribute(attributes[value.name])
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False
    passes = llvm.create_pass_builder(linking.target_machine(), options)
    passes.getModulePassManager().run(module, passes)
    return module


if __name__ == "__main__":
    gc.disable()  # a fifth of Numba's time
    sys.stdout.buffer.write(linking.object_code(_optimised_module()))
