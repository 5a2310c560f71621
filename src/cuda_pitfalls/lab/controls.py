"""A knob's slider or menu, which can also show a value that the knob does not offer."""

from typing import Any

import ipywidgets as widgets

from cuda_pitfalls.course.knobs import Knob
from cuda_pitfalls.lab.showing import explained
from cuda_pitfalls.support.errors import UsageError


def make(knob: Knob, letters: int) -> Any:
    """`letters` is the length of the longest name, so that the controls line up."""
    common = {"description": knob.name, "style": {"description_width": f"{letters + 1}ch"}}
    if isinstance(knob.values, range):
        control = widgets.IntSlider(**common)
        explained(control, f"{knob.name}: drag it, or click its number and type")
    else:
        control = explained(widgets.Dropdown(**common), knob.name)
    put(control, knob, knob.default)
    return control


def offers(knob: Knob, value: Any) -> bool:
    try:
        knob.checked(value)
    except UsageError:
        return False
    return True


def put(control: Any, knob: Knob, value: Any) -> None:
    """A value that the knob does not offer stretches the control, for as long as it is shown."""
    values, is_offered = knob.values, offers(knob, value)
    if isinstance(values, range):
        with control.hold_trait_notifications():
            control.min, control.max = min(values[0], value), max(values[-1], value)
            control.step = (
                1 if (value - values[0]) % values.step or value < values[0] else values.step
            )
            control.value = value
        return
    values = values if is_offered else (*values, value)
    if len(control.options) != len(values) or not is_offered:
        control.options = [(str(each), each) for each in values]  # or a pair would be taken for one
    control.value = value


def settle(control: Any, knob: Knob) -> None:
    """After the learner has moved it: a stretched control goes back to its knob's own values."""
    value = control.value
    if isinstance(values := knob.values, range):
        value = values[min(max(round((value - values[0]) / values.step), 0), len(values) - 1)]
    put(control, knob, value)
