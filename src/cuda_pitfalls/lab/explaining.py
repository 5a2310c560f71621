"""Chooses and draws the picture of a result's cause."""

from cuda_pitfalls.course import causes, launch_diagrams, timeline
from cuda_pitfalls.course.exercise import Exercise
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.results import SIMULATOR
from cuda_pitfalls.views import diagram, markup
from cuda_pitfalls.views import timeline as timeline_view
from cuda_pitfalls.views import traffic as traffic_view


def cause(exercise: Exercise, result: Result) -> str:
    run, first, source = result.run, next(iter(result.findings), None), ""
    if not run.was_checked:
        return markup.paragraph("There is no picture, since the simulator could not run this.")
    if result.device != SIMULATOR:
        source = markup.paragraph("Drawn from the simulator's run of the same launch.", "faint")
    if boxes := causes.diagram_for(run):
        return diagram.html(boxes) + source
    if first and first.thread and first.kind in timeline.KINDS:
        return timeline_view.html(timeline.of(run, first))
    if exercise.counts_traffic and not result.error:
        return traffic_view.lanes(result.traffic)
    if first:
        return markup.paragraph(f"There is no picture of this: {first}")
    if not result.error and (boxes := launch_diagrams.coverage_map(result)):
        return diagram.html(boxes) + source
    return markup.paragraph("The checks found nothing to draw.")
