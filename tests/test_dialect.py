"""A slip in a kernel either works, or is refused with a message that names the fix."""

import logging
import math
import sys

import numpy as np
import pytest

from rtmask.engine import layout
from rtmask.engine.framing import Frames
from rtmask.engine.spectrum import Spectrum, StageState
from rtmask.jit import elementary
from rtmask.jit.compiler import address_of, call, entry_point, kernel
from rtmask.jit.lanes import LANES, where
from rtmask.jit.language import KernelError
from rtmask.jit.structs import Arena, Row, Struct


class Rows(Struct):
    count: int
    level: float
    given: Row
    found: Row


def apply(function, values):
    """What a kernel from lanes to lanes makes of each value."""

    def run(rows: Rows) -> None:
        for k in range(0, rows.count, LANES):
            rows.found[k] = function(rows.given[k])

    kernel(function)
    rows = Arena().new(Rows, row_length=len(values))
    rows.count, rows.given[:] = len(values), values
    entry_point(run)(rows.address)
    return rows.found.copy()


def test_operators_work_on_lanes_as_in_numpy():
    x = np.arange(-8, 8)
    found = apply(
        lambda x: where(((x != 2) & ~(x > 5)) | (x == 7), -x, +x) + min(abs(x), 3, max(1, x)), x
    )
    signed = np.where(((x != 2) & ~(x > 5)) | (x == 7), -x, x)
    np.testing.assert_array_equal(found, signed + np.minimum(abs(x), np.clip(x, 1, 3)))


@pytest.mark.parametrize(
    ("function", "exact", "values", "tolerance"),
    [
        (elementary.exp, np.exp, np.linspace(-60, 60, 99999), {"rtol": 1e-5}),
        (
            lambda x: elementary.exp_and_expm1(x)[1],
            np.expm1,
            np.outer([-1, 1], np.geomspace(1e-12, 60, 99999)).ravel(),
            {"rtol": 1e-5},
        ),
        (elementary.log, np.log, np.geomspace(1e-30, 1e30, 99999), {"atol": 1e-4}),
        (elementary.tanh, np.tanh, np.linspace(-20, 20, 99999), {"atol": 1e-4}),
    ],
    ids=["exp", "expm1", "log", "tanh"],
)
def test_elementary_functions_are_as_accurate_as_stated(function, exact, values, tolerance):
    values = values.astype(np.float32)
    np.testing.assert_allclose(apply(function, values), exact(np.float64(values)), **tolerance)


@pytest.mark.parametrize("has_moved", [False, True])
def test_the_shortcut_through_numba_is_taken_but_not_needed(has_moved, monkeypatch, caplog):
    if has_moved:
        monkeypatch.setitem(sys.modules, "rtmask.jit.frontend.shortcut", None)
    with caplog.at_level(logging.DEBUG, "rtmask"):
        found = apply(lambda x: elementary.exp(x), np.ones(16))
    np.testing.assert_allclose(found, np.e, rtol=1e-5)
    assert ("no shortcut" in caplog.text) == has_moved


def test_a_subclass_adds_fields_and_a_call_converts_numbers():
    class Scaled(Rows):
        scale: float

    def store(rows: Rows, level: float, count: int) -> None:
        rows.level, rows.count = level, count

    def run(rows: Scaled, address: int) -> None:
        call(address, rows, rows.scale, rows.scale > 1)

    rows = Arena().new(Scaled)
    rows.scale = 2.5
    entry_point(run)(rows.address, address_of(store))
    assert (rows.level, rows.count, rows.scale) == (2.5, 1, 2.5)


def no_step(rows: Rows) -> None:
    for k in range(rows.count):
        rows.found[k] = 0.0


@kernel
def _short_step(given: Row):
    later, summed = given + 1, given[0]
    for k in range(0, 64, 8):
        summed += later[k - 1]
    return summed


def short_step_in_a_helper(rows: Rows) -> None:
    rows.found[0] = _short_step(rows.given)


def _unmarked(x):
    return x


def unmarked_helper(rows: Rows) -> None:
    rows.found[0] = _unmarked(rows.given[0])


def branch(rows: Rows) -> None:
    rows.found[0] = 1.0 if rows.given[0] > 0 else 0.0


def power(rows: Rows) -> None:
    rows.found[0] = rows.given[0] ** 2


def numpy_function(rows: Rows) -> None:
    rows.found[0] = np.exp(rows.given[0])


def math_function(rows: Rows) -> None:
    rows.found[0] = math.log(rows.given[0])


def misspelt(rows: Rows) -> None:
    rows.levle = 1.0


def whole_rows(rows: Rows) -> None:
    rows.found[:] = rows.given[:]


def rebound_row(rows: Rows) -> None:
    rows.found = rows.given


def lanes_in_a_number(rows: Rows) -> None:
    rows.level = rows.given[0]


def fraction_in_a_count(rows: Rows) -> None:
    rows.count += 0.5


def allocates(rows: Rows) -> None:
    rows.level = np.empty(rows.count)[rows.count - 1]


def asserts(rows: Rows) -> None:
    assert rows.count


def unannotated(rows) -> None:
    pass


FIXES = {
    no_step: r"test_dialect.py:\d+: rows.found\[k\] is 16 values.*range\(start, stop, LANES\)",
    short_step_in_a_helper: r"later.values\[k - 1\]",
    unmarked_helper: "mark _unmarked with @kernel",
    branch: r"use where\(condition",
    power: r"write x \* x",
    numpy_function: "jit.lanes and jit.elementary",
    math_function: "jit.lanes and jit.elementary",
    misspelt: "Rows has no field 'levle'; declare it, or use count, level",
    whole_rows: r"work on row\[k\]",
    rebound_row: r"as in found\[k\] =",
    lanes_in_a_number: "annotate it as a Row",
    fraction_in_a_count: "annotate it as float",
    allocates: "keep working memory in a Row",
    asserts: "check this in Python",
    unannotated: "annotate unannotated's parameter rows",
}


@pytest.mark.parametrize("mistake", FIXES)
def test_a_mistake_in_a_kernel_names_its_fix(mistake):
    with pytest.raises(KernelError, match=FIXES[mistake]):
        address_of(mistake)


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ({"__annotations__": {"seen": bool}}, "annotate Own.seen as int"),
        ({"__annotations__": {"rate": float}, "rate": 0.9}, "Own.rate starts at zero"),
        ({"__annotations__": {"level": float}}, "another name"),
        ({"__annotations__": {"start": int}}, "another name"),
    ],
)
def test_a_mistake_in_a_struct_names_its_fix(body, fix):
    with pytest.raises(KernelError, match=fix):
        type("Own", (Rows,), body)


class Nested(StageState):
    level: float
    inner: Rows


def nested(spectrum: Spectrum, state: Nested) -> None:
    state.inner.level = 1.0
    state.inner.found[0] = 2.0
    spectrum.speech_probability = state.level


def stateless(spectrum: Spectrum) -> None:
    pass


def stream_of(*steps):
    return layout.new_stream(layout.Plan(8000, Frames(160, 80, False), 1, False, steps))


def test_a_struct_inside_a_state_gets_memory_of_its_own():
    stream = stream_of(layout.step(nested, level=0.25))
    layout.way_in(stream)(np.ones(160), None)
    assert stream.spectra.speech_probability == 0.25


def test_a_mistake_in_a_stage_names_its_fix():
    with pytest.raises(KernelError, match="Nested has no field 'levle'"):
        stream_of(layout.step(nested, levle=0.25))
    with pytest.raises(KernelError, match=r"stateless\(spectrum: Spectrum, state: Own\)"):
        stream_of(layout.step(stateless))
