"""With Numba's compiler off, the loops run as Python and give the compiled numbers."""

import itertools
import json
import math
import os
import subprocess
import sys
import traceback
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError
from whole_pins import LISTED, as_stored, changes, figures_of_run, settings_of

from mecsim.model.jit.interpreted import interpreted


def both(function):
    """The function as Numba compiles it, and as Python runs it in Numba's place."""
    twin = type(function)(function.__code__, function.__globals__, closure=function.__closure__)
    return njit(error_model="numpy")(function), interpreted(twin)


def whole_numbers(a, b):
    total = a
    total += b
    exact = a + b, a - b, a * b, a // b, a % b, a & b, a | b, a ^ b, a >> 3, a << 60, total
    return exact, (a / b, -a, ~a, np.uint16(a), (a > b) + (a >= b), ~(a > b))


def larger(a, b):
    return max(a, b)


def real_numbers(x, y):
    nothing = 0.0
    return (
        *(x / y, x // y, x % y, x**y, 1 / nothing, len((x, y)) / 0, min(x, y), max(x, y)),
        *(math.log(x), math.log1p(x), math.sqrt(x), math.exp(x), math.expm1(x), math.log2(x)),
    )


@pytest.mark.parametrize(
    "kinds",
    [("i1", "i1"), ("i8", "i2"), ("u8", "u8"), ("u8", "i8"), ("u2", "u1"), ("u4", "?"), ("?", "?")],
)
@pytest.mark.parametrize("function", [whole_numbers, larger])
def test_whole_numbers_widen_and_wrap_as_compiled_ones_do(function, kinds):
    compiled, plain = both(function)
    values = [np.array([0, 1, 100, -3, 2**62 + 5]).astype(kind) for kind in kinds]
    if function is larger and kinds == ("u4", "?"):
        try:
            compiled(values[0][0], values[1][0])
        except TypingError:
            pytest.skip("this old Numba has no max of a number and a flag to compare with")
    for a, b in itertools.product(*values):
        np.testing.assert_equal(plain(a, b), compiled(a, b), err_msg=f"{a!r}, {b!r}")


def test_real_numbers_give_infinity_and_nan_where_python_would_raise():
    compiled, plain = both(real_numbers)
    for x, y in itertools.product([0.0, -1.0, -2.5, 0.3, 800.0, math.inf, math.nan], repeat=2):
        np.testing.assert_allclose(plain(x, y), compiled(x, y), rtol=1e-15, err_msg=f"{x}, {y}")


class Result(NamedTuple):
    total: float
    drawn: int


def test_records_have_fields_and_cells_are_written_as_compiled_ones_are():
    step = 100

    def tally(records, counts, rng):
        for record in records:
            record.size += record.real * 2
            record.real, record.code = record.size, record.code + step
            counts[int(rng.random() * len(counts))] += step
            record.parts[1] += 0.5
        return Result(records.real_part[0], int(rng.random() * 1000))

    kind = [("size", "f8"), ("real", "f8"), ("code", "i1"), ("parts", "f8", 3), ("real_part", "f8")]
    seen = []
    for function in both(tally):
        records, counts = np.ones(9, kind), np.zeros(3, np.int8)
        records["code"] = np.arange(9) * 10
        result = function(records, counts, np.random.default_rng(1))
        seen.append((repr(result), records.tobytes(), counts.tolist()))
    assert seen[0] == seen[1]


def test_a_traceback_shows_the_loops_own_line_and_names():
    def stray(values):
        position = len(values)
        return 1 + values[position]

    with pytest.raises(IndexError) as caught:
        interpreted(stray)(np.zeros(2))
    frame = traceback.extract_tb(caught.tb)[-1]
    assert (frame.name, frame.line) == ("stray", "return 1 + values[position]")
    assert f"        {frame.line}"[frame.colno : frame.end_colno] == "values[position]"
    assert caught.traceback[-1].locals["position"] == 2


FEW = {"slots": 10, "warmup": 0, "devices.count": 4, "privacy.k": 2}
QUICK = {"grouping": "mdav"}
RUNS = [
    ("random_sizes", "partial"),
    ("random_sizes", {"use": "pcosa", "steps": 20}),
    ("correlated", {"use": "metronome", "period": "2 ms", "good_slots": False, **QUICK}),
    ("batteries", "lodco"),
    ("city_in_one_slot", "joint"),
    ("routed_by_least_work", "lyapunov"),
    ("routed_by_two_choices", {"use": "unison", "good_slots": False, **QUICK}),
    ("defences_in_one_slot", {"use": "cover", "hide_length": True, **QUICK}),
]


def short_runs():
    """A taste of the pinned scenarios, since Python takes minutes over them all."""
    listed = LISTED["scenarios"]
    runs = (figures_of_run(settings_of(listed[name] | FEW), policy) for name, policy in RUNS)
    return [{name: as_stored(value) for name, value in figures.items()} for figures in runs]


@pytest.mark.filterwarnings("ignore::mecsim.MecsimWarning")
def test_runs_with_the_compiler_off_give_the_compiled_figures():
    script = "import json, model.test_interpreted as t; print(json.dumps(t.short_runs()))"
    off = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script]
    done = subprocess.run(command, env=off, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for compiled, plain in zip(short_runs(), json.loads(done.stdout), strict=True):
        assert compiled["tasks"] > 0
        assert changes(compiled, plain) == {}
