"""The stepper shows the very run that the learner saw."""

import json

import numpy as np
import pytest

from cuda_pitfalls import Kernel, Program, UsageError, catalog, lesson, watch
from cuda_pitfalls.explain.watch import variables
from cuda_pitfalls.explain.watch.viewing import Viewing
from cuda_pitfalls.lab import watching
from cuda_pitfalls.simulator.state import film
from cuda_pitfalls.views import stepper
from cuda_pitfalls.work.plan import raw_bytes
from tests import helpers
from tests.oracle import launches


def viewing_of(body, grid=1, block=1, **options):
    return Viewing(watching.of_run(helpers.launch(body, grid, block, **options)))


def held(viewing, step):
    texts = viewing.reel.memory_at(step)
    return {viewing.reel.name_of(number): text for number, text in enumerate(texts)}


def step_of(viewing, words):
    return next(n for n, each in enumerate(viewing.reel.sentences) if words in each)


def history(viewing, thread, name):
    """The values that the variable has, one after another."""
    found = [dict(view.variables).get(name) for view in viewing.follow(thread)]
    return [
        now for before, now in zip([None, *found], found, strict=False) if now not in (before, None)
    ]


def assert_ends_as_the_run_did(viewing):
    run, reel = viewing.subject.run, viewing.reel
    final, compared = np.array(reel.memory_at(len(reel.shots))), 0
    arrays = {**run.arrays_after_launches(), **run.outcome.arrays}  # some are freed by the end
    for grid in (each for each in reel.grids if each.whole.pointer and each.element.kind in "iuf"):
        raw = raw_bytes(arrays[grid.whole.pointer.buffer])
        left = raw[: grid.count * grid.element.size].view(f"{grid.element.kind}{grid.element.size}")
        inside = grid.indices < grid.count
        shown, wanted = final[grid.first : grid.end][inside], left[grid.indices[inside]].astype(str)
        assert (shown == wanted)[shown != "unset"].all(), grid.whole.name
        compared += len(shown)
    assert (reel.shots["kind"][-1], reel.shots["time"][-1]) == (film.ENDING, run.outcome.work)
    return compared


@pytest.mark.parametrize("name", catalog.names())
def test_a_lessons_film_is_the_run_that_the_lab_showed(name):
    lab, compared = lesson(name, "simulator"), 0
    for version, seed in (("broken", 0), ("broken", 1), ("fixed", 3)):
        result = lab.run(version, seed=seed, **lab.lesson.failing)
        if result.run.plan.refusals:
            with pytest.raises(UsageError, match="never ran"):
                Viewing(watching.of_result(result), max(result.run.plan.refusals))
            continue
        viewing = Viewing(watching.of_result(result), len(result.run.plan.launches) - 1)
        compared += assert_ends_as_the_run_did(viewing)
        assert json.loads(json.dumps(stepper.script(viewing)))["sentences"]
        assert viewing.follow(viewing.thread) or result.error
    assert compared


@pytest.mark.parametrize(
    "name", ["missing_barrier", "second_barrier", "block_order", "fence_is_not_a_barrier"]
)
def test_the_other_order_makes_a_wrong_cell_right(name):
    lab = lesson(name, "simulator")
    usual = Viewing(watching.of_result(lab.run("broken", **lab.lesson.failing)))
    other = usual.other_order()
    assert usual.outcome().endswith("which is wrong.")
    assert other.outcome().endswith("which is right.")
    assert "is held back" in other.reel.sentences[other.marks[0]]
    assert other.reel.shots["waiting"][other.marks[0]]
    assert assert_ends_as_the_run_did(other)


@pytest.mark.parametrize(("grid", "block"), [(1, 2), (1, 33), (40, 1)])
def test_the_other_order_swaps_lanes_warps_or_blocks(grid, block):
    body = f"if (i == 0) a[0] = 5;\nif (i == {grid * block - 1}) b[0] = a[0];"
    usual = viewing_of(body, grid, block)
    ends = {held(each, 10**6)["b[0]"] for each in (usual, usual.other_order())}
    assert ends == {"0", "5"}
    assert "`b[0]` ends as" in usual.other_order().outcome()


@pytest.mark.parametrize(("grid", "block"), [(2, 1), (9, 1), (1, 64)])
def test_a_race_within_one_line_is_marked_at_its_accesses_and_can_be_swapped(grid, block):
    run = Kernel("__global__ void k(int* c) { *c += 1; }", "k")(grid, block, (helpers.ints(1),))
    usual = Viewing(watching.of_run(run))
    assert ["`c[0]`" in usual.reel.sentences[step] for step in usual.marks] == [True, True]
    assert usual.other_order().outcome().startswith("In this order")


def test_a_stray_write_is_what_matters_for_the_cell_that_it_hit():
    result = lesson("undersized_buffer", "simulator").run(blocks=129)
    viewing = Viewing(watching.of_result(result, 0))
    assert viewing.reel.camera.blocks == [128]
    assert "It landed on `cursor[0]`" in viewing.reel.sentences[viewing.marks[0]]


def test_barriers_that_differ_are_not_said_to_be_met():
    viewing = viewing_of(
        "if (t < 32)\n__syncthreads();\nelse {\na[0] = 1; __syncthreads(); }", 1, 64
    )
    assert "All have come" not in "".join(viewing.reel.sentences)
    assert viewing.finding.startswith("barrier-divergence")


def test_an_access_shows_its_member_and_its_own_type():
    body = "s[0].y = 1.5f;\n((float*)a)[2] = t + 2.5f;"
    viewing = viewing_of(f"__shared__ P s[2];\n{body}", head="struct P { int x; float y; };")
    accesses = [view.access for view in viewing.follow(0) if view.access]
    assert accesses == ["writes `s[0].y`: 1.5", "writes `a[2]`: 2.5"]


def test_a_recursive_call_that_returns_early_runs_no_later_line():
    head = "__device__ int f(int n) {\nif (n <= 1) return 1;\nint r = n * f(n - 1);\nreturn r;\n}"
    viewing = viewing_of("int x = f(b[0] + 1);\na[0] = x;", head=head)
    assert "line 4" not in "".join(viewing.reel.sentences)
    assert dict(viewing.follow(0)[-1].variables)["x"] == "1"


def test_an_order_that_cannot_be_swapped_is_said_so():
    body = """volatile int* flag = a;
        if (t == 0) { b[0] = 7; *flag = 1; }
        if (t == 32) { while (!*flag); b[1] = b[0]; }"""
    run = helpers.launch(body, 1, 33)
    race = next(n for n, each in enumerate(run.findings) if each.variable == "b")
    assert "could not come first" in Viewing(watching.of_run(run, race)).other_order().outcome()


def test_a_warp_waits_at_a_barrier_and_shared_memory_fills():
    body = """__shared__ int s[64];
        if (t % 2) s[t] = t;
        __syncthreads();
        if (t % 2) a[t] = s[64 - t];"""
    viewing = viewing_of(body, 1, 64)
    reel, opens = viewing.reel, step_of(viewing, "All have come")
    arrival, write = step_of(viewing, "comes to the barrier"), step_of(viewing, "from `s[")
    assert (
        reel.sentences[write]
        == "Warp 1, with 16 of its lanes, writes 16 cells from `s[33]` to `s[63]`."
    )
    assert reel.shots["waiting"][arrival] == 2**32 - 1
    assert reel.poses["waiting"][reel.pose_steps == opens].tolist() == [0, 0]
    assert [held(viewing, n)["s[33]"] for n in (write - 1, write)] == ["unset", "33"]
    assert held(viewing, opens)["s[32]"] == "unset"
    assert stepper.script(viewing)["barriers"] == [arrival, opens]


def test_variables_that_the_optimiser_drops_or_merges_keep_their_values():
    body = """int unused = 0; float half = t * 0.5f; const int limit = 3;
        a[9] = 1;
        if (t > 0) unused = 43;
        a[9] = 2;
        int sum;
        bool is_odd = t % 2;
        if (is_odd) a[8] = 1;
        for (int j = 0; j < limit; j++) {
            int square = j * j;
            sum = j ? sum + square : 0;
            b[t] = sum;
        }
        int* next = a + sum;
        *next = 1;"""
    viewing = viewing_of(body, 1, 4)
    assert history(viewing, 3, "unused") == ["0", "43"]
    assert history(viewing, 0, "unused") == ["0"]
    assert [history(viewing, t, "is_odd") for t in (2, 3)] == [["false"], ["true"]]
    assert history(viewing, 3, "half") == ["1.5"]
    assert history(viewing, 3, "limit") == ["3"]
    assert history(viewing, 3, "j") == ["0", "1", "2", "3"]
    assert history(viewing, 3, "square") == ["0", "1", "4"]
    assert history(viewing, 3, "sum")[-3:] == ["0", "1", "5"]
    assert history(viewing, 3, "next") == ["→ a[5]"]
    assert "j" not in dict(viewing.follow(3)[-1].variables)


def test_what_no_pass_of_a_loop_changes_is_still_shown_inside_it():
    viewing = viewing_of(
        """
        for (int n = 0; n < 2; n++) {
            int left = t * 3 + 2;
            int right = t * 3 + 1; a[right] = left;
        }""",
        block=4,
    )
    assert history(viewing, 2, "right")[:1] == ["7"]
    assert sum("runs line 4" in each for each in viewing.reel.sentences) == 2


def test_variables_of_arrays_structs_and_recursive_calls():
    head = (
        "struct P { int x; float y; };"
        " __device__ int f(int n) { int below = n ? f(n - 1) : 1; return below * (n + 1); }"
    )
    body = "int w[3];\nw[1] = 4;\nP p;\np.y = 2;\nw[2] = f(3);\na[0] = w[2] + p.y;"
    viewing = viewing_of(body, head=head)
    assert history(viewing, 0, "w")[-2:] == ["{unset, 4, unset}", "{unset, 4, 24}"]
    assert history(viewing, 0, "p")[-1] == "{x: unset, y: 2.0}"
    calls = [dict(view.variables) for view in viewing.follow(0)]
    assert {(each["n"], each["below"]) for each in calls if each.get("below", "x").isdigit()} >= {
        ("3", "6")
    }


def test_a_value_from_unset_memory_is_garbage():
    viewing = viewing_of("__shared__ int s[2];\nint x = s[1] + 1;\na[0] = x;")
    assert history(viewing, 0, "x")[-1] == variables.GARBAGE
    assert "reads `s[1]`: unset" in [view.access for view in viewing.follow(0)]


@pytest.mark.parametrize("name", ["control_flow", "recursion", "classes", "groups", "pipelines"])
def test_a_thread_is_followed_to_its_end_through_any_code(name):
    viewing = Viewing(watching.of_run(launches.launch(name, "simulator")))
    assert assert_ends_as_the_run_did(viewing)
    for thread in (0, 5):
        last = viewing.follow(thread)[-1].step
        assert viewing.reel.sentences[last].endswith(("finishes.", "left out here."))


def test_a_long_run_keeps_the_moments_that_matter_and_can_show_the_rest():
    body = """for (int n = 0; n < 3000; n++) {
            b[i] += n;
            if (i == 700 && n == 2500) a[64] = 1;
        }"""
    viewing = viewing_of(body, 20, 64, args=(helpers.ints(), helpers.ints(20 * 64)))
    reel, (mark,) = viewing.reel, viewing.marks
    assert reel.camera.blocks == [10]
    assert len(reel.shots) < 7000
    assert reel.sentences[mark].endswith(
        "out of bounds. It landed in unused memory, with no error."
    )
    assert dict(next(x for x in viewing.follow(700) if x.step == mark).variables)["n"] == "2500"
    assert assert_ends_as_the_run_did(viewing)
    time = int(reel.shots["time"][step_of(viewing, "left out")])
    around = viewing.around(time).reel
    assert "left out" not in "".join(around.sentences[around.step_before(time) :][:200])


def test_any_launch_of_a_program_is_filmed_on_the_schedule_that_it_had():
    program = Program(r"""#include <cstdio>
        __global__ void add(const int* x, int* y) {
            for (int n = 0; n < 9; n++) *y += x[threadIdx.x];
        }
        __global__ void fill(int* x) { x[threadIdx.x] = threadIdx.x; }
        __global__ void turn(int* x) { x[threadIdx.x] += 1; }
        int main() {
            int h[128], *x, *y; for (int& each : h) each = 3;
            cudaMalloc(&x, 512); cudaMalloc(&y, 4); cudaMemset(y, 0, 4);
            cudaMemcpy(x, h, 512, cudaMemcpyDefault);
            add<<<2, 128>>>(x, y);
            cudaMemcpy(h, y, 4, cudaMemcpyDefault); printf("%d", h[0]);
            fill<<<1, 128>>>(x); turn<<<1, 128>>>(x);
            cudaDeviceSynchronize();
        }""")
    for seed in (1, 2, 3):
        subject = watching.of_run(run := program(seed=seed))
        assert held(Viewing(subject), 10**6)["y[0]"] == run.output
    assert held(Viewing(subject, 2), 10**6)["x[127]"] == "128"


def test_what_cannot_be_watched_is_refused_with_the_reason():
    run = helpers.launch("a[t] = 1;", 3, 2)
    for wrong, words in (({"launch": 2}, "from 1 to 1"), ({"block": 3}, "from 0 to 2")):
        with pytest.raises(UsageError, match=words):
            watch(run, **wrong)
    with pytest.raises(UsageError, match="not Kernel"):
        watch(Kernel("__global__ void k() {}", "k"))
    with pytest.raises(UsageError, match="never ran: the block"):
        watch(helpers.launch("a[0] = 1;", 1, 2000))


def test_the_source_stays_text():
    viewing = viewing_of("a[t] = 1; // <img src=x onerror=alert(1)>")
    assert "<img" not in json.dumps(stepper.script(viewing)) + stepper.stills(viewing, "", 1)[0]


def ask(widget, action, *arguments):
    """As the stepper's script does. Returns the film that it is then given."""
    widget._handle_custom_msg({"action": action, "arguments": arguments}, [])
    return json.loads(widget.film)


def test_a_click_opens_the_stepper_just_before_the_moment(on):
    panel = lesson("missing_barrier", on).panel
    panel.go_to({"threads": 33, "blocks": 2})
    helpers.click(panel.widget, "watch_cell", 32)
    shown = json.loads((widget := panel.viewer.stepper).film)
    assert "thread 32 reads <code>vector[0]" in shown["sentences"][widget.step + 1]
    assert ("the simulator&#x27;s order" in shown["title"]) == (on == "gpu")
    assert "which is right" in ask(widget, "swap")["outcome"]
    assert "is held back" in panel.still()[0]
    assert ask(widget, "swap") == shown
    panel.go_to({"threads": 32})
    assert (panel.viewer.stepper, widget.comm) == (None, None)


def test_the_stepper_asks_for_another_thread_block_or_launch(monkeypatch):
    opened, answers = [], []
    monkeypatch.setattr(watching.Watchable, "show", lambda self: opened.append(self))
    lesson("block_order", "simulator").watch("fixed", blocks=8, threads=64, gap=2)
    widget = opened[0].viewer.stepper
    monkeypatch.setattr(widget, "send", answers.append)
    assert ask(widget, "show_launch", 1)["launch"][0] == 1
    assert ask(widget, "follow", 1, 3)["launch"][0] == 1
    assert json.loads(answers[0]["thread"])["nameText"] == "thread 35 of block 0"
    ask(widget, "show_launch", 99)
    assert "The launch must be from 1 to" in opened[0].status.value
