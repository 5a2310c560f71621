"""The lab never shows one version while `check` judges, or `export` writes, another."""

import random
import re
import sys
import time

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

from cuda_pitfalls import CompileError, Kernel, UsageError, explore, export, lesson
from cuda_pitfalls.course.check.search import Trial
from cuda_pitfalls.course.check.verdict import Verdict
from cuda_pitfalls.lab import interrupts, showing, workbench
from cuda_pitfalls.work.card import Card
from tests.helpers import click

OPEN = 'lab = lesson("start_here", "simulator")'
FIXED = lesson("start_here").source("fixed")
RAISES = FIXED.replace("    blocks =", "    assert n != 48\n    blocks =")


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(showing, "display", lambda output, **_: outputs.append(output))
    return outputs


@pytest.fixture
def shell(shown, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    made = InteractiveShell.instance(user_ns={"lesson": lesson, "explore": explore})
    yield made
    InteractiveShell.clear_instance()


@pytest.fixture
def judged(monkeypatch):
    """What each check was given. It refuses them all, at n=50."""
    calls = []

    def judge(_, version, on_screen):
        calls.append((version, on_screen))
        return Verdict(False, "No.", Trial({"n": 50}, 0, Card()))

    monkeypatch.setattr(workbench, "judge", judge)
    return calls


def kernel(value):
    return f'#include "own.h"\n__global__ void k(int* out) {{ out[threadIdx.x] = {value}; }}'


def launch(cuda, k, n):
    cuda.launch(k, 1, n, (out := cuda.zeros(n, np.int32),))
    return out


def explored(path):
    return explore(path, launch, lambda n: np.ones(n, np.int32), on="simulator", n=range(2, 65))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "own.h").write_text("#define ONE 1")
    (tmp_path / "mine.cu").write_text(kernel("ONE"))
    return tmp_path / "mine.cu"


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_actions_parts_the_lab_from_the_check(shell, shown, judged, tmp_path, seed):
    rng, verdicts, sweeps, pages = random.Random(seed), [], [], []
    shell.run_cell(f"{OPEN}\nlab.show()")
    panel, wanted = shell.user_ns["lab"].panel, {"broken": shell.user_ns["lab"].source()}
    name = "broken"
    for step in range(30):
        lab = shell.user_ns["lab"]
        match rng.choice(["fix", "fix", "reset", "again", "menu", "move", "refusal", "sweep"]):
            case "fix":
                text = rng.choice([FIXED, RAISES, "x = ("]) + f"\n# {step}\n"
                shell.run_cell(f"%%fix lab\n{text}")
                name, wanted["yours"] = "yours", f"\n{text}"
            case "reset":
                lab.reset()
                name, wanted = "broken", {"broken": wanted["broken"]}
            case "again":
                shell.run_cell(OPEN)
            case "menu":
                panel.version.value = name = rng.choice(sorted(wanted))
            case "move":
                panel.controls["n"].value = rng.choice([48, 50, 333])
            case "refusal" if verdicts:
                rng.choice(verdicts).go_there()
            case "sweep":
                if not sweeps:
                    first = len(shown)
                    lab.sweep()
                    sweeps.append(shown[first])
                click(sweeps[0], "go_to", 3)
        lab, words = shell.user_ns["lab"], {"broken": "the starter", "yours": "your version"}[name]
        verdicts.append(lab.check())
        assert judged[-1] == (panel.ran, (panel.setting, panel.options.seed))
        assert (panel.ran.text, panel.version.value) == (wanted[name], name)
        assert [value for _, value in panel.version.options] == sorted(wanted)
        assert words in repr(verdicts[-1])
        verdicts[-1]._ipython_display_()
        pages.append((panel.ran, shown[-2].children[0]))
        assert all(("Out of date" in page.value) == (ran != panel.ran) for ran, page in pages)
        assert bool(panel.picture.value) != bool(panel.status.value)
        if panel.result:
            assert words.capitalize() in panel.picture.value
            program = lab.export(tmp_path / "program.cu", overwrite=True).read_text()
            assert f"{words}, with n={panel.result.knobs['n']}," in program


def test_two_names_keep_apart_and_one_name_keeps_the_edit(shell, capsys):
    shell.run_cell(f"{OPEN}\nsecond = lab.second\nsecond.use(second.source('fixed'))")
    shell.run_cell(f"%%fix lab\n{FIXED}")
    shell.run_cell(OPEN.replace("lab", "other"))
    shell.run_cell(f"{OPEN}\nstates = [each.run(n=50).state for each in (lab, other)]")
    assert shell.user_ns["states"] == ["right", "wrong"]
    assert shell.user_ns["lab"].second.check().passed
    assert "still runs your version" in "".join(capsys.readouterr())


def test_exploring_again_retires_the_old_lab_and_keeps_the_edit(shell, path):
    shell.user_ns |= {"explored": explored, "path": path}
    shell.run_cell("mine = explored(path)")
    old = shell.user_ns["mine"].panel
    shell.run_cell(f"%%fix mine\n{kernel(2)}")
    shell.run_cell("mine = explored(path)")
    assert (old.picture.value, "replaced" in old.status.value) == ("", True)
    assert shell.user_ns["mine"].run().output.tolist() == [2, 2]


def test_a_cell_that_raises_is_still_the_current_version():
    lab = lesson("start_here", "simulator")
    panel = lab.panel
    with pytest.raises(UsageError, match=r"With n=48, threads=\d+, .* line 7"):
        lab.use(RAISES)
    assert (panel.result, "AssertionError" in panel.status.value) == (None, True)
    assert "AssertionError" in lab.check().reason
    with pytest.raises(CompileError):
        lab.use("__global__ void twice(")
    assert "did not compile" in lab.check().reason
    with pytest.raises(CompileError):
        lab.use("def launch(cuda): pass")
    assert "must take these parameters" in lab.check().reason
    assert panel.picture.value == ""


def test_the_latest_edit_wins_be_it_the_cell_or_the_file(path):
    lab = explored(path)
    panel = lab.panel
    lab.use(kernel(2))
    assert "Your version. On the simulator: 2 of 2" in panel.picture.value
    path.write_text(kernel("ONE * 1"))
    verdict = lab.check()
    assert (verdict.passed, "is on mine.cu" in repr(verdict), panel.result) == (True, True, None)
    panel.version.value = "yours"
    assert "is on your version" in repr(lab.check())
    panel.version.value = "mine.cu"
    path.with_name("own.h").write_text("#define ONE 3")
    panel.buttons["Run 50 times"].click()
    assert "mine.cu. On the simulator: 2 of 2" in panel.picture.value


def test_a_picture_of_a_file_folds_away_once_the_file_has_changed(path, shown):
    lab = explored(path)
    lab.cause()
    assert "Out of date" not in shown[-1]["text/html"]
    path.write_text(kernel(2))
    lab.run()
    assert re.search("<details><summary[^>]*>Out of date.*both cells", shown[-1]["text/html"])


def test_an_old_refusal_moves_only_the_sliders():
    lab = lesson("start_here", "simulator")
    refusal = lab.check()
    lab.use(FIXED)
    assert "runs your version there. That is not the code" in refusal.go_there()
    assert (lab.panel.result.knobs, lab.panel.result.state) == (refusal.knobs, "right")


@pytest.mark.parametrize(
    ("name", "knob", "beyond", "moved", "settled"),
    [
        ("start_here", "n", 5001, 4000, 2000),
        ("coalescing", "size", 70, 71, 64),
        ("coalescing", "n", 77, 1000, 1000),
    ],
)
def test_a_control_stretches_to_a_failing_setting_and_back(
    tmp_path, name, knob, beyond, moved, settled
):
    lab = lesson(name, "simulator")
    lab = lab if knob in lab.knobs else lab.second
    lab.panel.go_to({knob: beyond})
    assert lab.panel.result.knobs[knob] == lab.panel.controls[knob].value == beyond
    assert f"{knob}={beyond}, which the slider does not usually offer" in lab.panel.repeats.value
    assert f"{knob}={beyond}" in lab.export(tmp_path / "program.cu").read_text()
    lab.panel.controls[knob].value = moved
    assert (lab.panel.result.knobs[knob], lab.panel.repeats.value) == (settled, "")


def test_export_follows_the_sliders_and_the_seed(tmp_path, capsys):
    lab = lesson("start_here", "simulator")
    lab.panel.go_to({"n": 50}, seed=3)
    lab.export(tmp_path / "a.cu")
    assert re.search("the starter, with n=50, .*seed=3. .* 2 of 50", "".join(capsys.readouterr()))
    export(lab.run(n=50, seed=3), tmp_path / "b.cu")
    assert (tmp_path / "a.data").read_bytes() == (tmp_path / "b.data").read_bytes()
    assert "with n=7," in lab.export(tmp_path / "c.cu", n=7).read_text()


@pytest.mark.parametrize("overwrite", [False, True])
def test_export_never_writes_over_a_source(path, overwrite):
    lab, folder = explored(path), path.parent
    run = Kernel.from_file(path, "k")(1, 1, (np.zeros(1, np.int32),), on="simulator")
    lab.use("__global__ void k(int* out) {}")
    (folder / "soft.cu").symlink_to(path)
    (folder / "hard.cu").hardlink_to(path)
    (folder / "header.data").symlink_to(folder / "own.h")
    for name in ("mine.cu", "soft.cu", "hard.cu", "header.cu"):
        for write in (lab.export, lambda *given, **options: export(run, *given, **options)):
            with pytest.raises(UsageError, match="is a source"):
                write(folder / name, overwrite=overwrite)
    path.write_text(kernel(5))
    with pytest.raises(UsageError, match="is a source"):
        export(run, path, overwrite)
    assert (path.read_text(), (folder / "own.h").read_text()) == (kernel(5), "#define ONE 1")


def test_export_never_writes_over_a_lessons_file(path):
    path.with_name("lesson.py").touch()
    with pytest.raises(UsageError, match="is a source"):
        lesson("start_here", "simulator").export(path, overwrite=True)


def test_an_interrupt_stops_the_moves_that_were_queued(monkeypatch):
    lab, runs = lesson("start_here", "simulator"), []
    panel, run_at = lab.panel, type(lab.exercise).run_at

    def interrupted_once(*arguments):
        runs.append(arguments)
        if len(runs) == 1:
            raise KeyboardInterrupt
        return run_at(*arguments)

    now = time.monotonic()
    monkeypatch.setattr(type(lab.exercise), "run_at", interrupted_once)
    monkeypatch.setattr(interrupts, "request", lambda: {"msg_type": "comm_msg"})
    monkeypatch.setattr(interrupts, "monotonic", lambda: now)
    monkeypatch.setattr(interrupts, "_queue_ends", 0)
    panel.controls["n"].value = 50
    panel.controls["n"].value = 51
    panel.buttons["Run 50 times"].click()
    assert (len(runs), panel.picture.value, "Stopped." in panel.status.value) == (1, "", True)
    now += 1
    panel.buttons["Run again"].click()
    assert (panel.result.knobs["n"], panel.status.value) == (51, "")


@pytest.mark.parametrize("call", ["check()", "sweep()", "show()", "run()", "cause()"])
def test_an_interrupted_cell_says_one_line(shell, monkeypatch, capsys, call):
    def interrupted(*_):
        raise KeyboardInterrupt

    shell.run_cell(OPEN)
    monkeypatch.setattr(type(shell.user_ns["lab"].exercise), "run_at", interrupted)
    assert isinstance(shell.run_cell(f"lab.{call}").error_in_exec, KeyboardInterrupt)
    assert capsys.readouterr().out.split() == ["Stopped."]


@pytest.mark.parametrize("metadata", [{"cellId": "a"}, {"colab": {"cell_id": "b"}}])
def test_a_cell_that_runs_again_closes_its_widgets(shown, monkeypatch, metadata):
    lab = lesson("start_here", "simulator")
    for execution in "12":
        request = {"header": {"msg_id": execution}, "metadata": metadata}
        monkeypatch.setattr(interrupts, "request", lambda request=request: request)
        lab.help()
    assert (shown[0].comm, shown[2].comm is None) == (None, False)


@pytest.mark.parametrize("cell", ["# my note\n%%fix lab\n1 / 0", "%%fix lab", "%%fix lab\n\n"])
def test_a_fix_cell_that_ipython_would_refuse_is_still_the_current_version(shell, cell):
    shell.run_cell(OPEN)
    assert shell.run_cell(f"%%fix lab\n{FIXED}").success
    error = shell.run_cell(cell).error_in_exec
    assert ("line 3" if "note" in cell else "named `launch`") in str(error)
    assert not shell.user_ns["lab"].check().passed


def test_a_tilde_is_the_home_folder(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parent))
    lab = explored("~/mine.cu")
    assert lab.export("~/a.cu") == path.with_name("a.cu")
    assert export(lab.run(), "~/b.cu").exists()
    for made in (Kernel.from_file("~/mine.cu", "k"), Kernel(kernel("ONE"), "k", options=["-I~"])):
        assert made(1, 1, (np.zeros(1, np.int32),), on="simulator").args[0] == [1]
    with pytest.raises(UsageError, match=r"Cannot read .*~nobody\.cu"):
        explored("~nobody.cu")
