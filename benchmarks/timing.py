import itertools
import statistics
import time


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_ms(action, repeats=9):
    action()
    return 1000 * statistics.median(seconds(action) for _ in range(repeats))


def table(head, rows):
    for row in itertools.chain([head, ["---"] * len(head)], rows):
        print(
            "| "
            + " | ".join(
                (
                    f"{cell:,.3g}"
                    if isinstance(cell, float) and cell < 1000
                    else f"{cell:,.0f}"
                    if isinstance(cell, float)
                    else str(cell)
                )
                for cell in row
            )
            + " |",
            flush=True,
        )
    print()
