"""Run as a program: writes the object code of `scheduler.advance` to standard output."""

import gc
import sys
from typing import Any

import llvmlite.binding as llvm

from cuda_pitfalls.simulator.machine import core
from cuda_pitfalls.simulator.native import jit, linking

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


def _optimised_module() -> Any:
    from cuda_pitfalls.simulator.machine.scheduler import advance

    compiled: Any = advance
    (overload,) = compiled.overloads.values()
    module = linking.parse(compiled.inspect_llvm(compiled.signatures[0]))
    entry = _ENTRY.format(inner=overload.fndesc.mangled_name, outer=core.SYMBOL)
    module.link_in(linking.parse(entry))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != core.SYMBOL:
            value.linkage = "internal"
        if value.name in jit.inlined_symbols:
            value.add_function_attribute("alwaysinline")
        elif value.name in jit.outlined_symbols:
            value.add_function_attribute("noinline")
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False
    passes = llvm.create_pass_builder(linking.target_machine(), options)
    passes.getModulePassManager().run(module, passes)
    return module


if __name__ == "__main__":
    gc.disable()  # a fifth of Numba's time
    sys.stdout.buffer.write(linking.object_code(_optimised_module()))
