"""The compiler can be stopped or lost in any way, and the next compilation still works."""

import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from cuda_pitfalls import CompileError, Kernel
from cuda_pitfalls.compiler import module, process
from cuda_pitfalls.compiler.source import Source
from tests.helpers import python

MACROS = "#define M0 x++;\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
GREEDY = MACROS + "__global__ void k(int x) { M40 }"
ENDLESS = (
    "#define A0 1\n"
    + "".join(f"#define A{n + 1} (A{n} + A{n})\n" for n in range(16))
    + "#if A16\n#endif\n" * 4000
)


def assert_works():
    name = f"k{uuid.uuid4().hex}"  # no cache has it
    assert Kernel(f"__global__ void {name}() {{}}", name).entry.name == name


def compilers(parent=None):
    children = psutil.Process(parent).children()
    living = (each for each in children if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in living if any("compiler" in word for word in each.cmdline())]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_busy(worker):
    return worker.cpu_times().user > 0.3


@pytest.fixture(autouse=True)
def _no_failure_is_known(monkeypatch):
    monkeypatch.setattr(process, "_failures", {})


@pytest.fixture
def notebook(tmp_path):
    """A process in the middle of a compilation that would not end."""
    (tmp_path / "k.cu").write_text(ENDLESS)
    code = f"""if True:
        from cuda_pitfalls import Kernel
        try:
            Kernel.from_file({str(tmp_path / "k.cu")!r}, "k")
        except KeyboardInterrupt:
            print(Kernel("__global__ void after() {{}} // {uuid.uuid4()}", "after"))"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, process_group=0
    ) as started:
        try:
            wait_until(lambda: any(map(is_busy, compilers(started.pid))))
            yield started
        finally:
            started.kill()


def test_an_interrupt_raises_keyboard_interrupt(notebook):
    (worker,) = compilers(notebook.pid)
    os.killpg(notebook.pid, signal.SIGINT)  # as Jupyter and a terminal do
    assert (notebook.stdout.read(), notebook.wait()) == ("<Kernel after()>\n", 0)
    assert not worker.is_running()


def test_a_killed_notebook_leaves_no_compiler(notebook):
    (worker,) = compilers(notebook.pid)
    notebook.kill()

    def has_gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_gone)


@pytest.mark.parametrize(
    ("source", "limit", "value", "said"),
    [(ENDLESS, "MAX_SECONDS", 0.3, "0.3 s"), (GREEDY, "MAX_BYTES", 150 * 2**20, "150 MiB")],
    ids=["time", "memory"],
)
def test_a_runaway_ends_at_the_limit(monkeypatch, source, limit, value, said):
    with monkeypatch.context() as patch:
        patch.setattr(process, limit, value)
        with pytest.raises(CompileError, match=f"does not compile within the limit of {said}"):
            Kernel(source, "k")
    assert compilers() == []
    assert_works()


@pytest.mark.parametrize(
    "source", [ENDLESS, "\n__global__ void k() { oops; }"], ids=["limit", "error"]
)
def test_a_failure_is_not_compiled_again(monkeypatch, source):
    monkeypatch.setattr(process, "MAX_SECONDS", 0.3)
    with pytest.raises(CompileError) as first:
        Kernel(source, "k")
    monkeypatch.delattr(process.Compiler, "compile")
    with pytest.raises(CompileError) as again:
        Kernel(source, "k")
    assert (str(again.value), again.value.line) == (str(first.value), first.value.line)


def with_library(text):
    return Source(f"#include <cuda/version>\n{text}\n// {uuid.uuid4()}")


def test_a_second_card_is_compiled_for_meanwhile(monkeypatch):
    source = with_library("__global__ void k(int* a) { *a = __CUDA_ARCH__; }")
    loaded = module.load_module_also_for(source, 75)
    assert len(compilers()) <= 1
    monkeypatch.delattr(process.Compiler, "compile")
    for architecture in (90, 75):
        (kernel,) = loaded.for_architecture(architecture).ptx.functions.values()
        assert f", {architecture}0;" in kernel.body


def test_an_error_for_the_second_card_waits_until_that_is_asked_for():
    loaded = module.load_module_also_for(with_library("static_assert(__CUDA_ARCH__ > 750);"), 75)
    with pytest.raises(CompileError, match="static assertion failed"):
        loaded.for_architecture(75)


def test_an_error_for_the_first_card_stops_the_second():
    source = with_library(f"#if __CUDA_ARCH__ > 750\n#error new\n#else\n{ENDLESS}#endif")
    with pytest.raises(CompileError, match="#error"):
        module.load_module_also_for(source, 75)
    assert len(compilers()) <= 1
    assert not any(isinstance(each, str) for each in process._failures.values())


def test_a_crash_is_a_compile_error():
    def crash():
        wait_until(lambda: any(map(is_busy, compilers())))
        compilers()[0].send_signal(signal.SIGKILL)

    process.COMPILER.stop()
    threading.Thread(target=crash).start()
    with pytest.raises(CompileError, match=r"the compiler crashed \(SIGKILL\)"):
        Kernel(ENDLESS, "k")
    assert not process._failures
    assert_works()


def test_a_compiler_that_went_while_idle_is_replaced():
    process.COMPILER.stop()
    assert_works()
    compilers()[0].kill()
    assert_works()


def test_threads_each_get_their_own_answer():
    with ThreadPoolExecutor(4) as threads:
        for done in [threads.submit(assert_works) for _ in range(8)]:
            done.result()
    assert len(compilers()) <= 1


def test_forked_processes_each_have_their_own_compiler():
    python("""
        import multiprocessing
        from tests.test_compiler_process import assert_works, compilers
        assert_works()
        before = compilers()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.starmap(assert_works, [()] * 6)
        assert_works()
        assert compilers() == before""")
