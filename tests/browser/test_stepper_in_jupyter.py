import pytest

from tests.browser.jupyter import expect, sees

pytestmark = pytest.mark.browser

LAB = 'lab = lesson("missing_barrier")'


def press(stepper, name):
    stepper.get_by_role("button", name=name).click()


def part(stepper, name):
    return stepper.locator(f'[data-is="{name}"]')


def test_from_a_wrong_cell_to_the_other_order_by_keyboard(opened):
    notebook = opened(LAB, "lab.show(threads=33, blocks=1)")
    lab, keys = notebook.output(2), notebook.page.keyboard
    for name in ("Explain a wrong cell", "Watch it happen"):
        lab.get_by_role("button", name=name).first.press("Enter")
    stepper = lab.locator(".pitfalls-live .stepper")
    expect(stepper.get_by_role("button", name="Step ▶")).to_be_focused()
    keys.press("Enter")
    expect(part(stepper, "sentence")).to_have_text("In warp 1, thread 32 reads vector[0].")
    expect(stepper.locator(".cells .unset.read")).to_have_attribute("title", "vector[0]: unset")
    expect(stepper.locator(".source > .now")).to_contain_text("sum += column[j]")
    expect(part(stepper, "variables")).to_contain_text("sumgarbage")
    part(stepper, "time").press("End")
    expect(part(stepper, "readout")).to_contain_text("which is wrong")
    part(stepper, "warps").press("ArrowUp")
    keys.press("ArrowRight")
    sees(part(stepper, "thread").locator(".."), "thread 1 of block 0")
    stepper.get_by_role("button", name="Try the other order").press("Enter")
    sees(stepper, "Back to the first order")
    press(stepper, "Next write of y[32]")
    expect(part(stepper, "readout")).to_contain_text("which is right")


def test_with_the_barrier_a_warp_waits_and_the_frames_are_saved(opened):
    notebook = opened(LAB, 'lab.watch("fixed", threads=64, blocks=1)')
    stepper = notebook.output(2).locator(".pitfalls-live .stepper")
    press(stepper, "Next barrier")
    expect(stepper.locator(".warps .waits")).to_have_count(32)
    press(stepper, "Next barrier")
    expect(stepper.locator(".warps .waits")).to_have_count(0)
    expect(stepper.locator(".cells").first.locator(".unset")).to_have_count(0)
    press(stepper, "Play")
    expect(part(stepper, "sentence")).not_to_contain_text("All have come")
    press(stepper, "Pause")
    step = part(stepper, "count").inner_text().capitalize()
    expect(notebook.output(2).locator(".pitfalls-still")).to_contain_text(step)
    notebook.save()
    notebook.kernel("shutdown")
    sees(opened(runs=False).output(2), step)


def test_another_block_is_entered_by_its_number(opened):
    output = opened(LAB, "lab.watch(threads=33, blocks=8)").output(2)
    box = part(output.locator(".pitfalls-live .stepper"), "block")
    for number, words in (("5", "warps of block 5"), ("99", "The block must be from 0 to 7")):
        box.fill(number)
        box.press("Enter")
        sees(output, words)
        expect(box).to_have_value("5")


def test_a_programs_finding_opens_the_stepper(opened):
    program = """%%cuda
        __global__ void k(int* x) { x[threadIdx.x] = 1; }  // <b id=bold>
        int main() { int* x; cudaMalloc(&x, 16); k<<<1, 5>>>(x); cudaFree(x); }"""
    output = opened("%load_ext cuda_pitfalls", program).output(2)
    press(output.locator(".pitfalls-live"), "Watch it happen")
    sees(output.locator(".pitfalls-live .stepper"), "of which x[4] is out of bounds")
    assert output.locator("#bold").count() == 0
