"""The lab's widgets and views, driven without a browser."""

import base64
import gc
import io
import re
import tracemalloc
from html import unescape

import ipywidgets
import numpy as np
import pytest
from PIL import Image

from cuda_pitfalls import NoGpuError, UsageError, catalog, explore, lesson
from cuda_pitfalls.course import recordings, sweep
from cuda_pitfalls.course.sweep import Tally
from cuda_pitfalls.explain import causes, harm, story, timeline
from cuda_pitfalls.export import toolchain
from cuda_pitfalls.gpu import pool
from cuda_pitfalls.lab import aids, explaining, interrupts, showing
from cuda_pitfalls.results import result as result_module
from cuda_pitfalls.simulator.naming import HEAP_MEMORY
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.views import markup, sweep_map
from cuda_pitfalls.views.cell_layout import CellLayout
from cuda_pitfalls.views.maps import Maps
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import Options, Outcome
from tests.helpers import click, launch

MARKUP = "<img src=x onerror=alert(1)>"


def wrong_places(html, array=0):
    """As fractions of that array's map of wrong cells."""
    encoded = re.findall('base64,([^"]*)', html)[3 * array + 2]
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA"))
    return (np.argwhere((pixels == (0xD5, 0x5E, 0, 255)).all(axis=2)) + 0.5) / pixels.shape[:2]


def words(html):
    return " ".join(unescape(re.sub("<style>.*?</style>|<[^>]*>", "", html, flags=re.S)).split())


def panel_of(name, **knobs):
    panel = lesson(name, "simulator").panel
    panel.go_to(knobs)
    return panel


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(showing, "display", lambda output, **_: outputs.append(output))
    return outputs


def own_lab(tmp_path, body, size=4):
    path = tmp_path / "<b>mine.cu"
    path.write_text(
        "__global__ void k(int* out) {\nint i = blockIdx.x * blockDim.x +"
        f" threadIdx.x;\n{body}\n}}"
    )

    def host_code(cuda, k):
        cuda.launch(k, -(-size // 256), min(size, 256), (out := cuda.zeros(size, np.int32),))
        return out

    return explore(path, host_code, lambda: np.ones(size, np.int32), on="simulator")


def test_a_slider_runs_the_kernel_and_findings_stay_folded():
    panel = panel_of("undersized_buffer")
    assert "cells are right; 1 finding" in panel.picture.value
    assert len(wrong_places(panel.picture.value)) == 0
    panel.controls["blocks"].value = 129
    assert "cells are wrong" in panel.picture.value
    assert len(wrong_places(panel.picture.value)) > 0
    assert panel.details.value == ""
    panel.steps.findings.value = True
    assert "<code>counts[128]</code>" in panel.details.value
    assert "12 counts[blockIdx.x] =" in words(panel.details.value)


def test_a_click_on_a_wrong_cell_tells_its_story():
    panel = panel_of("halo_wraparound")
    y, x = wrong_places(panel.picture.value)[-1]
    click(panel.widget, "explain_at", 0, x, y)
    assert panel.steps.cell.value == 5119
    told = words(panel.story.value)
    assert told.startswith("out[5119] (row 79, column 63) is ")
    assert "written by thread (15, 15) of block (3, 4), at line 22" in told
    assert re.search(
        r"19 if .*tile\[y\]\[x \+ 2\] = .*read images\[5120\]: 0.0 out of bounds", told
    )
    panel.steps.cell.value = 0
    assert "which is right" in panel.story.value


def test_a_story_marks_raced_and_unset_reads_and_keeps_to_one_round():
    told = story.tell(lesson("missing_barrier").run(on="simulator", threads=33, blocks=1), 32)
    assert told.is_wrong
    assert any(
        deed.faults[0].startswith("raced with thread") and "unset" in deed.faults[1]
        for deed in told.deeds
        if deed.faults
    )
    assert sum(deed.step.cell.name == "vector" and deed.step.line == 17 for deed in told.deeds) == 3
    told = story.tell(lesson("halo_wraparound").run(on="simulator", images=3), 5120 + 65)
    assert [str(deed.step.cell) for deed in told.deeds if deed.step.cell.name == "images"] == [
        "`images[5185]`"
    ]
    assert story.tell(lesson("start_here").run(on="simulator", n=50), 49).write is None


def test_three_wrong_cells_among_a_million_stay_visible(tmp_path):
    panel = own_lab(tmp_path, "out[i] = i != 77 && i != 500123 && i != 1048575;", 2**20).panel
    found = {panel._maps.cell_at(0, x, y) for y, x in wrong_places(panel.picture.value)}
    assert found == {77, 500123, 1048575}
    assert panel.picture.value.count('class="ring') == 3


def test_run_again_and_fifty_times():
    panel = panel_of("lost_update", threads=1, blocks=9)
    panel.buttons["Run again"].click()
    assert panel.result.run.options.seed == 1
    panel.buttons["Run 50 times"].click()
    assert 0 < int(re.search(r"(\d+) of 50 runs were wrong", panel.repeats.value)[1]) < 50


def test_the_same_sliders_run_the_learners_version_and_reset_goes_back(shown):
    lab, other = lesson("start_here", "simulator"), panel_of("start_here", n=50)
    lab.show(n=50)
    lab.use(lab.source("fixed"))
    assert "Your version. On the simulator: all 50 cells are right" in lab.panel.picture.value
    assert "2 of 50 cells are wrong" in other.picture.value
    lab.reset()
    assert "The starter. On the simulator: all 48 cells" in lab.panel.picture.value
    assert "n // threads" in shown[-1]["text/plain"]


def test_a_refusal_can_put_the_sliders_there():
    lab = lesson("missing_barrier", "simulator")
    lab.check(lab.source("wrong_syncwarp")).go_there()
    assert (lab.panel.controls["threads"].value, lab.panel.result.findings[0].kind) == (33, "race")


def test_a_refusal_on_a_smaller_card_can_be_seen_in_the_lab():
    lab = lesson("grid_sync", "simulator").second
    lab.check().go_there()
    assert lab.panel.result.state == "wrong"
    assert "limits of the T4" in lab.panel.repeats.value
    lab.panel.buttons["Run again"].click()
    assert (lab.panel.result.state, lab.panel.repeats.value) == ("right", "")


def test_an_error_in_a_callback_appears_in_the_view():
    lab = lesson("start_here", "simulator")
    lab.use(
        lab.source("fixed").replace("    blocks =", f"    assert n != 7, {MARKUP!r}\n    blocks =")
    )
    lab.panel.controls["n"].value = 7
    assert "line 7, in `assert n != 7" in lab.panel.status.value
    assert "AssertionError: &lt;img" in lab.panel.status.value
    assert lab.panel.picture.value == ""
    lab.panel.controls["n"].value = 8
    assert (lab.panel.status.value, lab.panel.result.state) == ("", "right")


def test_source_printf_and_file_names_stay_text(tmp_path, shown):
    lab = own_lab(
        tmp_path, f'// {MARKUP}\nout[i] = 1; printf("{MARKUP}"); assert(i < 3 || !"{MARKUP}");'
    )
    lab.panel.steps.findings.value = lab.panel.steps.cause.value = True
    lab.panel.steps.cell.value = 1
    lab.code()
    lab.show()
    pages = [
        lab.panel.picture.value,
        lab.panel.story.value + lab.panel.details.value,
        *(each["text/html"] for each in shown if isinstance(each, dict)),
    ]
    assert all(
        "&lt;img" in page
        and "<img src=x" not in page
        and "<b>mine" not in page.replace("<b>&lt;", "")
        for page in pages
    )


@pytest.mark.parametrize("name", catalog.names())
def test_every_kernel_of_a_lesson_has_a_picture_of_its_cause(name):
    lab = lesson(name, "simulator")
    lab.panel.go_to(lab.lesson.failing)
    lab.panel.steps.cause.value = True
    lab.panel.steps.explain.click()
    assert lab.panel.status.value == ""
    assert re.search('class="(diagram|timeline|lanes|streams)', lab.panel.details.value)
    for other in lab.others:
        assert explaining.cause(other.exercise, other.check().result)


def test_the_pictures_come_from_the_run():
    def boxes(name, **knobs):
        return "|".join(
            row for _, row in causes.diagram_for(lesson(name, "simulator").run(**knobs).run).rows
        )

    assert "left in the page\n20,480 B" in boxes("halo_wraparound", images=511)
    assert "0c 00 00 00 0c 00 00 00" in boxes("kernel_arguments", fill=12)
    diagram = causes.diagram_for(lesson("undersized_buffer", "simulator").run(blocks=129).run)
    assert diagram.rows[1][1].split("|")[diagram.arrows[0][3]].startswith("cursor")
    result = lesson("missing_barrier", "simulator").run(threads=33, blocks=1)
    read, write = timeline.of(result.run, result.findings[0]).marks
    assert (read.track, write.track, read.time < write.time) == (1, 0, True)


@pytest.mark.parametrize(
    ("knobs", "loads"),
    [({}, 4), ({"offset": 1}, 5), ({"offset": 8}, 4), ({"stride": 2}, 8), ({"stride": 32}, 32)],
)
def test_sectors_per_request(knobs, loads):
    read, _ = lesson("coalescing", "simulator").run(**knobs).traffic
    assert read.cost / read.requests == loads


@pytest.mark.parametrize(
    ("access", "passes"),
    [
        ("s[i]", 1),
        ("s[0]", 1),
        ("s[2 * i]", 2),
        ("s[32 * i]", 32),
        ("s[33 * i]", 1),
        ("((char*)s)[i]", 1),
        ("((long long*)s)[i]", 2),
        ("__shared__ int r[32]; (i % 2 ? s : r)[i / 2]", 2),
    ],
)
def test_passes_per_request(tmp_path, access, passes):
    lab = own_lab(tmp_path, f"__shared__ __align__(8) int s[1100]; {access} = 1;", 32)
    assert [line.cost for line in lab.run().traffic] == [passes]


@pytest.mark.parametrize(
    ("body", "counted"),
    [
        ("atomicAdd(out + 8 * i, 1);", [("updates", "out", 32, 4)]),
        ("__shared__ int s[1024]; atomicExch(s + 32 * i, 1);", [("updates", "s", 32, 1)]),
        ("static __device__ int g[256]; g[8 * i] = 1;", [("writes", "g", 32, 4)]),
        ("static __constant__ int c[256]; if (c[8 * i]) out[0] = 1;", []),
        (
            "__shared__ int s[1024]; *(i % 2 ? out + 8 * i : s + 32 * i) = 1;",
            [("writes", "out", 16, 2), ("writes", "s", 16, 1)],
        ),
        ("int* p = new int[8]; *p = 1; delete[] p;", [("writes", HEAP_MEMORY, 32, 4)]),
        ("__shared__ double d; d = 1;", [("writes", "d", 2, 2)]),
    ],
)
def test_no_access_escapes_the_count(tmp_path, body, counted):
    lines = own_lab(tmp_path, f"if (i >= 32) return; {body}", 256).run().traffic
    assert sorted((each.verb, each.variable, each.cost, each.least) for each in lines) == counted


def test_a_cost_has_its_unit_and_a_picture_its_own_cost(shown):
    lab = lesson("bank_conflicts", "simulator")
    lab.sweep()
    assert re.search('"rows 1: 1 pass".*"rows 2: 2 passes"', shown[-1]["text/html"])
    lab.cause(rows=33)
    assert re.search("takes 32 passes.* On average.* 16.5 passes", shown[-1]["text/html"])


READ, WRITE, ATOMIC = codes.READ_EVENT, codes.WRITE_EVENT, codes.ATOMIC_EVENT


@pytest.mark.parametrize(
    ("name", "knobs", "order"),
    [
        ("missing_barrier", {"threads": 100, "blocks": 3}, (READ, WRITE)),
        ("block_order", {"blocks": 16, "threads": 8, "gap": 2}, (READ, WRITE)),
        ("block_order", {"blocks": 40, "gap": 0}, (READ, WRITE)),
        ("second_barrier", {}, (WRITE, READ)),
        ("lost_update", {}, (READ, WRITE)),
        ("fence_is_not_a_barrier", {}, (READ, WRITE)),
        ("your_own_kernel", {}, (ATOMIC, WRITE)),
    ],
)
@pytest.mark.parametrize("is_large", [False, True])
def test_the_order_that_is_drawn_did_the_harm(monkeypatch, name, knobs, order, is_large):
    if is_large:
        monkeypatch.setattr(harm, "_SMALL_WORK", 0)
    lab, rng, orders = lesson(name, "simulator"), np.random.default_rng(0), set()
    for seed in range(2 if is_large else 6):
        result = lab.run(seed=seed, **(knobs or lab.lesson.failing))
        if result.wrong_count:
            found = harm.find(result, int(rng.choice(np.flatnonzero(result.wrong))))
            first, second = timeline.of_harm(result.run, found).marks
            assert first.time <= second.time
            orders.add((found.first["kind"], found.second["kind"]))
    assert orders == {order}


def test_the_cause_is_of_the_chosen_cell_or_says_that_no_harm_was_done():
    panel = panel_of("missing_barrier", threads=100, blocks=3)
    panel.steps.cause.value = True
    panel.steps.cell.value = cell = int(np.flatnonzero(panel.result.wrong)[-1])
    assert f"order: thread {cell % 100} of block {cell // 100} read" in panel.details.value
    panel.controls["threads"].value = 16
    assert "happened to be harmless" in panel.details.value


def test_the_cause_of_a_gpus_result_is_traced_in_the_simulators():
    lab = lesson("missing_barrier", "simulator")
    result = lab.run(threads=33, blocks=1)
    result.device, result.wrong = "a GPU", np.zeros_like(result.wrong)
    assert "<code>y[32]</code> is wrong" in explaining.cause(lab.exercise, result)


@pytest.mark.parametrize(
    ("name", "tool", "script", "is_recording"),
    [
        ("coalescing", "ncu", "echo '==ERROR== ERR_NVGPUCTRPERM'; exit 1", True),
        ("coalescing", "nvcc", "echo 'nvcc fatal'; exit 1", True),
        ("lost_update", "compute-sanitizer", "echo '===== Error: Device not supported'", True),
        ("lost_update", "compute-sanitizer", "echo '===== Error: Race reported'; exit 1", False),
    ],
)
def test_a_tool_that_cannot_work_gives_way_to_the_recording(
    monkeypatch, tmp_path, shown, name, tool, script, is_recording
):
    def run_tools(taught):
        result = lesson(name, "simulator").run()
        result.device = "a GPU"
        return "broken", toolchain.try_out(result, name, taught.tool)

    for each, text in ({"nvcc": f"cp /bin/true {name}"} | {tool: script}).items():
        (tmp_path / each).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / each).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(toolchain, "is_installed", lambda *_: True)
    monkeypatch.setattr(recordings, "run_tools", run_tools)
    lesson(name).tools()
    html = shown[-1]["text/html"]
    assert (
        ("Recorded on" in html) == (f"because <code>{tool}</code> failed" in html) == is_recording
    )
    assert script.split("'")[1] in html


def test_wrong_runs_are_counted_in_numbers():
    exercise = lesson("start_here").exercise
    (tally,) = sweep.repeat(exercise, exercise.starter, {}, Options("simulator"), 1)
    assert f"{tally.wrong_runs}" == "0"


def test_the_explanation_is_folded_and_a_cause_that_was_asked_for_is_not(shown):
    lab = lesson("undersized_buffer", "simulator")
    lab.explain()
    pages = "".join(each["text/html"] for each in shown if isinstance(each, dict))
    assert re.findall("with blocks=(12[89])", pages) == ["128", "129"]
    assert "A map of many settings" in pages
    assert "129" not in re.sub(r"(?s)<(details|style)>.*?</\1>|<[^>]*>", "", pages)
    lab.cause(blocks=129)
    assert "<details>" not in shown[-1]["text/html"]


def test_a_sweep_that_never_ran_on_the_card_is_not_shown_as_recorded(shown):
    lesson("grid_sync", "simulator").sweep()
    assert "Recorded" not in shown[-1]["text/html"]


def test_a_click_on_the_sweep_moves_the_sliders_and_a_recording_is_labelled(shown):
    lab = lesson("missing_barrier", "simulator")
    lab.sweep()
    html = shown[-1]["text/html"]
    assert "on the simulator" in html
    assert "Recorded on an NVIDIA" in html
    assert re.findall(r"threads (\d+), blocks 1: (\w+)", html)[:4] == [
        ("1", "right"),
        ("16", "luck"),
        ("32", "luck"),
        ("33", "wrong"),
    ]
    (number,) = re.findall(r'"\[(\d+)\]" aria-label="threads 33, blocks 16: wrong', html)
    click(shown[0], "go_to", int(number))
    assert lab.panel.result.knobs == {"threads": 33, "blocks": 16}
    tallies = [Tally({"n": 1}, "a GPU", 50, 3, 1, None)]
    assert "n 1: 3 of 50" in sweep_map.html({"n": (1, 2)}, tallies, "")


def test_each_option_gets_its_answer_and_help_waits_to_be_asked(shown):
    lab = lesson("lost_update")
    quiz = aids.Quiz(lab.lesson.question)
    quiz.show()
    quiz.choices.value = 2
    assert "Yes. All read 0" in quiz.answer.value
    assert re.search("← your answer.*Yes. All read 0", shown[-1]["text/html"])
    lab.help()
    assert "atomicAdd" not in str(shown)
    shown[-2].children[0].children[-1].click()
    assert re.search(r'added">\+ +atomicAdd', shown[-1]["text/html"])


def test_what_host_code_prints_is_shown_once(capsys):
    lab = lesson("start_here", "simulator")
    lab.use(lab.source("fixed").replace("    blocks =", "    print('n is', n)\n    blocks ="))
    assert "<pre>n is 48\n</pre>" in lab.panel.picture.value
    assert lab.check().passed
    assert "n is" not in capsys.readouterr().out


def test_your_own_kernel_has_no_help_to_offer(tmp_path):
    with pytest.raises(UsageError, match="Only a lesson has hints"):
        own_lab(tmp_path, "").help()


def test_one_next_step_stands_out_at_a_time():
    panel = panel_of("missing_barrier", threads=33, blocks=1)
    steps = panel.steps

    def standing_out():
        return [each.description for each in steps.widget.children[:3] if each.button_style]

    assert standing_out() == ["Explain a wrong cell"]
    steps.explain.click()
    assert standing_out() == ["Show findings"]
    steps.findings.value = True
    assert standing_out() == ["Draw the cause"]
    steps.cause.value = True
    assert standing_out() == []


def test_after_a_right_cell_the_button_still_offers_the_first_wrong_one():
    panel = panel_of("start_here", n=50)
    for cell, text in (3, "Explain a wrong cell"), (48, "Next wrong cell"):
        panel.steps.cell.value = cell
        assert panel.steps.explain.description == text


def test_a_mistyped_argument_is_drawn_without_a_table_of_entries():
    result = lesson("argument_types", "simulator").run(factor=2.0)
    assert dict(causes.diagram_for(result.run).rows)["float factor"] == "00 00 00 00|!float 0.0"


def test_a_store_that_races_with_itself_is_not_told_of_flags():
    findings = lesson("undersized_buffer", "simulator").run(blocks=129).findings
    (race,) = (each for each in findings if each.kind == "race")
    assert "flag" not in race.message


def test_a_verdict_tells_of_unfreed_memory_once():
    lab = lesson("undersized_buffer", "simulator")
    lab.use(lab.source("fixed").replace("cudaFree(each)", "(void)each"))
    assert lab.check().reason.count("had not been freed") == 1


def test_a_speed_lesson_leads_with_the_cost_and_counts_it_once(monkeypatch):
    counts, count = [], result_module.count_traffic
    monkeypatch.setattr(
        result_module, "count_traffic", lambda *given: counts.append(1) or count(*given)
    )
    lab = lesson("coalescing", "simulator")
    panel = lab.panel
    panel.controls["stride"].value = 8
    assert words(panel.picture.value).startswith("Line 8 reads values with 32 sectors per request")
    assert "8 float value = values[offset + i];" in words(panel.picture.value)
    assert "<img" not in panel.picture.value
    panel.steps.cause.value = panel.steps.findings.value = True
    assert len(counts) == 2
    lab.use(lab.source().replace("2 * value", "value"))
    assert "cells are wrong" in panel.picture.value
    assert len(wrong_places(panel.picture.value)) > 0
    panel.steps.explain.click()
    panel.steps.explain.click()
    assert len(counts) == 3


def test_each_of_two_outputs_has_its_name_shape_and_scale(tmp_path):
    (path := tmp_path / "two.cu").write_text(
        "__global__ void k(int* small, float* large) {"
        " int t = threadIdx.x; if (t < 3) small[t] = t; large[t] = t == 7 ? 0 : 1000 + t; }"
    )

    def host_code(cuda, k):
        outputs = cuda.zeros(3, np.int32), cuda.zeros((4, 5), np.float32)
        cuda.launch(k, 1, 20, outputs)
        return outputs

    expected = np.arange(3), np.arange(1000.0, 1020).reshape(4, 5)
    panel = explore(path, host_code, lambda: expected, on="simulator").panel
    legends = re.findall(r'"legend">(.*?)<i class="scale".*?</i>(\d+)', panel.picture.value)
    assert [(words(start), end) for start, end in legends] == [
        ("small 3 cells 0", "2"),
        ("large 4 rows × 5 columns 1000", "1019"),
    ]
    y, x = wrong_places(panel.picture.value, 1)[0]
    click(panel.widget, "explain_at", 1, x, y)
    assert words(panel.story.value).startswith("large[7] (row 1, column 2) is 0.0")
    assert (panel.steps.cell.description, panel.steps.cell.value) == ("cell of large", 7)
    panel.steps.cell.value = 0
    assert words(panel.story.value).startswith("large[0] ")


def test_a_story_quotes_a_header_from_the_header(tmp_path):
    (tmp_path / "put.h").write_text("__device__ void put(int* p) {\n*p = 5; // in the header\n}")
    (path := tmp_path / "k.cu").write_text(
        '#include "put.h"\n__global__ void k(int* out) { put(out); }'
    )

    def host_code(cuda, k):
        cuda.launch(k, 1, 1, (out := cuda.zeros(1, np.int32),))
        return out

    panel = explore(path, host_code, lambda: np.ones(1), on="simulator").panel
    panel.steps.explain.click()
    assert "at line 2 of put.h." in words(panel.story.value)
    assert "2 *p = 5; // in the header" in words(panel.story.value)


def test_a_map_keeps_its_shape_or_says_so_and_finds_each_cell_again():
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = tuple(int(2 ** rng.uniform(0, 9)) for _ in range(rng.integers(1, 4)))
        layout = CellLayout(shape)
        is_square = layout.cell_width == layout.cell_height
        assert is_square or layout.has_numbers or "stretched" in str(layout), shape
        assert is_square or layout.has_numbers or min(layout.width, layout.height) <= 48, shape
        assert layout.has_numbers or (layout.width <= 264 and layout.height <= 300), shape
        cells = rng.integers(0, layout.size, 5)
        x, y = layout.centres(cells)
        found = layout.cells_at((y * layout.high).astype(int), (x * layout.wide).astype(int))
        assert found.diagonal().tolist() == cells.tolist(), shape


def test_what_is_saved_follows_the_lab_and_waits_for_a_drag_to_end(shown, monkeypatch):
    lab = lesson("start_here", "simulator")
    lab.show()
    monkeypatch.setattr(interrupts, "request", lambda: {"content": {"data": {"method": "update"}}})
    lab.panel.controls["n"].value = 50
    assert "all 48 cells" in shown[-1]["text/plain"]
    lab.panel.relay._handle_custom_msg({"event": "quiet"}, [])
    assert re.search("n=50.* 2 of 50 cells", words(shown[-1]["text/html"]))
    monkeypatch.setattr(interrupts, "request", dict)
    lab.panel.steps.explain.click()
    assert "out[48] is 0" in words(shown[-1]["text/html"])
    lab.use(lab.source("fixed"))
    assert shown[-1]["text/plain"].startswith("Your version. On the simulator: all 50")
    assert "out[48]" not in shown[-1]["text/html"]


def test_memory_is_flat_over_many_moves():
    panel = panel_of("start_here")

    def bytes_and_widgets_after(moves):
        for move in range(moves):
            panel.controls["n"].value = 300 + move % 7
        gc.collect()
        widgets = sum(isinstance(each, ipywidgets.Widget) for each in gc.get_objects())
        return np.array([tracemalloc.get_traced_memory()[0], widgets])

    tracemalloc.start()
    before, after = bytes_and_widgets_after(40), bytes_and_widgets_after(200)
    tracemalloc.stop()
    assert after[0] - before[0] < 200_000
    assert after[1] == before[1]


def test_a_table_of_limits_marks_the_one_that_was_passed():
    def marked(body, block, **options):
        rows = causes.diagram_for(launch(body, 1, block, **options)).rows
        return [(name, boxes) for name, boxes in rows if boxes.startswith("!")]

    assert marked("", (1, 1, 65)) == [("threads in z", "!65|~64")]
    static = "__shared__ int s[8192]; s[t] = 1; a[0] = s[0];"
    assert marked(static, 1, shared_mem=32768) == [("shared bytes", "!65,536|~49,152")]


def test_a_form_feed_does_not_shift_the_line_numbers():
    assert re.search(r">2 </i><span[^>]*>b<", markup.listing("", "// \f a\nb"))


def test_a_run_that_was_kept_off_the_gpu_says_why_unasked(monkeypatch):
    class FullCard:
        card = Card()

        def run(self, *_):
            raise NoGpuError("the card has no room")

    monkeypatch.setattr(pool, "find_gpu", FullCard)
    monkeypatch.delenv("CUDA_PITFALLS_CLASS", raising=False)
    picture = lesson("start_here").panel.picture.value
    assert "On the simulator: all 48" in picture
    assert "because the card has no room" in picture


def test_a_moving_slider_does_not_wait_for_a_gpu_that_would_be_slow(monkeypatch):
    class SlowCard:
        card, is_ready, runs = Card("Slow"), True, 0

        def run(self, plan, _):
            self.runs += 1
            return Outcome.unchanged("Slow", plan, "cudaErrorIllegalAddress")

    monkeypatch.setattr(pool, "find_gpu", lambda gpu=SlowCard(): gpu)  # noqa: B008
    panel = lesson("misaligned_vector_load", "gpu").panel
    monkeypatch.setattr(interrupts, "is_control_moving", lambda: True)
    panel.go_to(lesson("misaligned_vector_load").lesson.failing)
    assert (panel.result.device, pool.find_gpu().runs) == ("simulator", 1)
    assert "picture follows" in panel.picture.value
    monkeypatch.setattr(interrupts, "is_control_moving", lambda: False)
    for _ in range(2):
        panel._on_message(None, {"event": "quiet"}, None)
    assert (panel.result.device, pool.find_gpu().runs) == ("Slow", 2)
    assert "picture follows" not in panel.picture.value


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["misaligned_vector_load", "device_heap", "host_pointer"])
def test_a_real_gpu_s_picture_follows_the_simulator_s(name, monkeypatch):
    lab = lesson(name, "gpu")
    panel = lab.panel
    monkeypatch.setattr(interrupts, "is_control_moving", lambda: True)
    panel.go_to(lab.lesson.failing)
    assert panel.result.device == "simulator"
    assert "picture follows" in panel.picture.value
    monkeypatch.setattr(interrupts, "is_control_moving", lambda: False)
    panel._on_message(None, {"event": "quiet"}, None)
    assert panel.result.device == pool.find_gpu().card.name
    assert "picture follows" not in panel.picture.value


def test_a_map_s_key_names_nan():
    lab = lesson("softmax_overflow")
    keys = [Maps(lab.run("broken", offset=offset)).html() for offset in (0, 84)]
    assert ["NaN" in each for each in keys] == [False, True]
