"""The simulation, stepped from outside, and the cache of its compiled loops."""

import errno
import importlib
import sys

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile
from recording import SMALL, record, run

import mecsim
from mecsim import Action, Decision
from mecsim.engine.devices.slot_loop import work_slots
from mecsim.engine.simulation import Simulation
from mecsim.engine.world import World
from mecsim.model.jit.kernel_cache import _ingredients
from mecsim.policies import Greedy


@pytest.mark.parametrize("settings", [{}, {"edge.cores": 1, "tasks.deadline": "4 ms"}])
def test_stepping_by_hand_gives_the_run(settings):
    scenario = mecsim.load(SMALL, settings)
    simulation, steps = Simulation(World(scenario), "mine", scenario.privacy), 0
    with pytest.raises(mecsim.PluginError, match="observe the next slot"):
        simulation.apply(Decision(action=Action.DROP))
    while not simulation.done:
        simulation.apply(Greedy().decide(simulation.observe()))
        steps += 1
        if steps % 7 == 0:
            simulation.settle()
    row = record("greedy", settings).row
    assert steps == 300
    for name, value in simulation.tables()["runs"].items():
        assert value.item() == pytest.approx(row[name], nan_ok=True), name


def test_the_impossible_costs_infinity_even_if_only_the_deadline_forbids_it():
    class Dawdling(Greedy):
        def decide(self, window):
            for duration in (window.deadline * 1.01, 0, -1):
                assert np.isinf(
                    [window.price_local(duration), window.price_offload(duration)]
                ).all()
            np.testing.assert_array_equal(window.price_local(window.deadline), window.local_energy)
            return super().decide(window)

    assert record(Dawdling).row.offload_rate > 0


class Picky(Exception):
    def __init__(self, *, reason):
        super().__init__(reason)


@pytest.mark.parametrize(("error", "waits"), [(KeyError("k"), True), (Picky(reason="k"), False)])
def test_an_error_in_a_process_that_a_process_started_shows_the_users_frames(error, waits):
    def breaks(env):
        yield env.timeout(3)
        raise error

    def parent(run):
        child = run.env.process(breaks(run.env))
        yield child if waits else run.env.timeout(50)

    with pytest.raises(
        mecsim.RunsFailed, match=rf"(?s)in breaks\n.*raise error.*{type(error).__name__}"
    ):
        run({"processes": [parent]})


def test_a_process_can_handle_its_childs_error():
    def breaks(env):
        yield env.timeout(3)
        raise KeyError

    def parent(run):
        try:
            yield run.env.process(breaks(run.env))
        except KeyError:
            run.set({"tasks.arrival_probability": 0})

    assert record("greedy", {"processes": [parent]}).row.tasks == 3 * 11


@pytest.fixture
def caller(tmp_path, monkeypatch):
    """Imports afresh a compiled function whose callee and constant are in another file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    head = "from mecsim.model.jit.arrays import compiled, inlined\n"
    (tmp_path / "outer.py").write_text(
        f"{head}import inner\n@compiled\ndef f(x): return inner.g(x)"
    )

    def fresh(operator="+", constant=1):
        code = f"{head}C = {constant}\n@inlined\ndef g(x): return x {operator} C"
        (tmp_path / "inner.py").write_text(code)
        importlib.invalidate_caches()
        function = importlib.import_module("outer").f
        result = function(10), bool(function.stats.cache_hits)
        del sys.modules["outer"], sys.modules["inner"]
        return result

    return fresh


def test_an_edit_to_a_callee_never_runs_stale_code(caller):
    assert [caller(), caller(), caller("-"), caller("-", 2)] == [(11, 0), (11, 1), (9, 0), (8, 0)]


def test_a_loops_name_does_not_depend_on_where_it_is_installed():
    ingredients = repr(list(_ingredients(work_slots, set())))
    assert "transmitter" in ingredients
    assert ".py'" not in ingredients


@pytest.mark.parametrize(
    ("setting", "value", "is_cached"),
    [
        ("BOUNDSCHECK", 1, False),
        ("LOOP_VECTORIZE", 0, False),
        ("NUMBA_DEFAULT_NUM_THREADS", 99, True),
    ],
)
def test_a_setting_that_changes_the_code_has_its_own_cache(
    caller, monkeypatch, setting, value, is_cached
):
    caller()
    with monkeypatch.context() as patch:
        patch.setattr(f"numba.config.{setting}", value)
        assert [caller(), caller()] == [(11, is_cached), (11, True)]
    assert caller() == (11, True)


def test_a_cache_that_is_damaged_or_cannot_be_written_only_costs_time(
    caller, tmp_path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    caller()
    for pattern in ("*.nbc", "*.nbi"):
        next(tmp_path.rglob(pattern)).write_bytes(b"")
        assert [caller(), caller()] == [(11, False), (11, True)]
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert [caller("*"), caller("*")] == [(10, False)] * 2
