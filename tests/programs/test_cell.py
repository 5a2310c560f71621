"""`%%cuda` in IPython."""

import re

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from cuda_pitfalls import CompileError, UsageError

RACE = r"""%%cuda -DFIRST=7 --stdin 5 -- '<img src=x>' {n} $n
#include <cstdio>
__global__ void produce(int* x) { *x = FIRST; }
__global__ void consume(int* x, int n) { *x += n; }
int main(int, char** words) {
    int *x, n;
    scanf("%d", &n);
    cudaMalloc(&x, 4);
    cudaStream_t a, b;
    cudaStreamCreate(&a);
    cudaStreamCreate(&b);
    produce<<<1, 1, 0, a>>>(x); // <script>
    consume<<<1, 1, 0, b>>>(x, n);
    cudaFree(x);
    printf("%s %s %s %d\n", words[1], words[2], words[3], n);
}
"""


@pytest.fixture
def shell():
    made = InteractiveShell.instance()
    made.run_cell("n = 1\n%load_ext cuda_pitfalls").raise_error()
    yield made
    InteractiveShell.clear_instance()


def test_it_shows_output_findings_and_both_sides_of_a_race(shell):
    with capture_output() as captured:
        shell.run_cell(RACE).raise_error()
    html, text = (captured.outputs[-1].data[each] for each in ("text/html", "text/plain"))
    assert text.startswith("<img src=x> {n} $n 5\nOn the simulator: exit status 0; 1 finding.")
    assert not re.search("<img|<script", html)
    assert re.findall(r"<tr><th>(.*?)</th>", html) == [
        *("the host", "stream <code>a</code>", "stream <code>b</code>")
    ]
    assert re.findall(r'"raced".*?<b>(\w+)</b><br>line (\d+)', html) == [
        *(("produce", "12"), ("consume", "13"))
    ]


def test_a_mistake_is_named_with_the_cells_own_line(shell):
    with capture_output():
        error = shell.run_cell("%%cuda\nint main() {\n  nothing();\n}").error_in_exec
        assert (type(error), error.line) == (CompileError, 3)
        assert type(shell.run_cell("%%cuda 100\nint main() {}").error_in_exec) is UsageError
