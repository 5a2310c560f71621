"""Whole programs, each with the finding or the output that cases.cu gives beside it."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from cuda_pitfalls import CompileError, Program, UsageError
from cuda_pitfalls.cli.main import main
from cuda_pitfalls.hosts.relay import Relay

SOURCE = Path(__file__).with_name("cases.cu")
COMMAND = [sys.executable, "-m", "cuda_pitfalls", "run", SOURCE, "-w"]


def read_cases():
    cases, name = {}, None
    for number, line in enumerate(SOURCE.read_text().split("\n"), 1):
        name = found[1] if (found := re.match(r"CASE\((\w+)\)", line)) else name
        if found := re.search(r"\S.* // ([a-z-]+)(?: \((\w+)\))?: (.*)", line):
            cases[found[2] or name] = found[1], number, found[3]
    return cases


CASES = read_cases()


@pytest.fixture(scope="module")
def program():
    return Program.from_file(SOURCE, options=["-w"])


def test_every_case_says_what_it_expects():
    assert set(CASES) == set(re.findall(r"^CASE\((\w+)\)", SOURCE.read_text(), re.MULTILINE))


@pytest.mark.parametrize("name", CASES)
def test_a_case(program, name):
    kind, line, words = CASES[name]
    for seed in (0,) if kind == "timeout" else (0, 1):
        run = program(name, seed=seed, patience=0.02 if kind == "timeout" else 1)
        if kind == "prints":
            assert (run.output.strip(), run.status, run.findings) == (words, 0, [])
            assert [each for each in run.notes if "had not been freed" not in each] == []
            continue
        if kind == "note":
            assert (run.status, run.findings) == (0, [])
            assert any(words in each and f"line {line} " in each for each in run.notes), run
            continue
        assert [(each.kind, each.line) for each in run.findings] == [(kind, line)], run
        assert words in run.findings[0].message
        assert (run.status > 128) == (kind in ("crash", "timeout"))
        assert len(repr(run)) < 3000


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_copies_of_partly_set_structs_get_one_note_however_they_are_compiled(level):
    source = """
    #include <cstdio>
    struct Hit { int ok; float t; };
    __global__ void trace(Hit* hits) {
        if (hits[threadIdx.x].ok = threadIdx.x % 2) hits[threadIdx.x].t = 2;
    }
    int main() {
        Hit *hits, *host = new Hit[64];
        float sum = 0;
        cudaMalloc(&hits, 64 * sizeof(Hit));
        trace<<<1, 64>>>(hits);
        cudaMemcpy(host, hits, 64 * sizeof(Hit), cudaMemcpyDeviceToHost);
        cudaFree(hits);
        for (int i = 0; i < 64; i++) { Hit hit = host[i]; if (hit.ok) sum += hit.t; }
        for (int i = 0; i < 64; i++) { auto [ok, t] = host[i]; sum += ok ? t : 0; }
        printf("%g", sum);
    }"""
    run = Program(source, options=["-w", level])()
    assert (run.output, run.findings) == ("128", [])
    assert len(run.notes) == 1


def test_arguments_and_input_stay_as_they_are(program):
    run = program("echo", "$HOME; ls", "é *", 5, stdin="one\ntwo")
    assert (run.output, run.status) == ("[$HOME; ls][é *][5]<one><two>!", 5)
    assert run.device == "simulator"


@pytest.mark.parametrize("call", [{"stdin": 3}, {"on": "cpu"}, {"seed": 0.5}, {"patience": 0}])
def test_a_mistake_in_the_call_is_an_error(program, call):
    with pytest.raises(UsageError):
        program("echo", **call)


def test_the_command_passes_on_output_and_status(program, capfd):
    assert main(["run", str(SOURCE), "-w", "--stdin", "in", "--", "echo", "--seed"]) == 3
    said = "!\nOn the simulator: exit status 3; 0 findings.\n"
    assert capfd.readouterr() == ("[--seed]<in>", said)
    assert main(["run", str(SOURCE), "-w", "--", "second_free"]) == 1
    line = CASES["second_free"][1]
    assert capfd.readouterr().err.startswith(f"{SOURCE}:{line}: invalid-call: cudaFree")
    assert main(["run", "missing.cu"]) == main(["run"]) == 2


def test_a_prompt_at_a_terminal_is_left_alone(program):
    ours, theirs = os.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([*COMMAND, "--", "prompt"], **ends) as cli:
        shown = b""
        while b"n? " not in shown:
            shown += os.read(ours, 1000)
        assert not select.select([ours], [], [], 2.3)[0]  # past when progress would be due
        os.write(ours, b"5\n")
    assert cli.returncode == 5
    os.close(ours), os.close(theirs)


def test_input_that_never_comes_is_named_on_a_line_of_its_own(program):
    idle, kept_open = os.pipe()
    command = [*COMMAND, "--patience", "0.02", "--", "prompt"]
    said = subprocess.run(command, stdin=idle, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    os.close(idle), os.close(kept_open)
    assert re.search(r"n\? \n.*: timeout: .*`--stdin TEXT`", said.stdout.decode(), re.DOTALL)


def test_a_relay_keeps_what_it_passes_on_and_waits_for_no_end():
    source, kept_open = os.pipe()
    os.write(kept_open, b"5\n")
    with Relay(source) as relay:
        assert os.read(relay.descriptor, 100) == b"5\n"
    os.close(source), os.close(kept_open)
    assert relay.taken == b"5\n"


@pytest.mark.gpu
def test_the_gpu_gets_the_input_that_the_simulator_read():
    said = subprocess.run(
        [*COMMAND, "--on", "gpu", "--", "echo"], input=b"in", stdout=subprocess.PIPE
    )
    assert said.stdout == b"<in>"


def test_an_interrupt_ends_every_process_and_gives_the_findings_so_far(program, tmp_path):
    command = [*COMMAND, "--", "take_long"]
    with subprocess.Popen([*command, tmp_path / "begun"], stderr=subprocess.PIPE, text=True) as cli:
        progress = cli.stderr.readline()
        children = psutil.Process(cli.pid).children(recursive=True)
        os.kill(cli.pid, signal.SIGINT)
        said = cli.stderr.read()
    assert re.search(r"`long_and_wrong`.* s to go", progress)
    assert (cli.returncode, len(children)) == (130, 2)
    assert re.findall(r":\d+: ([a-z-]+):", said) == ["invalid-call", "race"]
    time.sleep(0.1)
    assert all(not each.is_running() or each.status() == "zombie" for each in children)


def test_an_old_shuffle_is_told_its_successor():
    with pytest.raises(CompileError, match="no longer has __shfl_down: add _sync"):
        Program("__global__ void sum(int* x) { *x += __shfl_down(*x, 1); }\nint main() {}")
