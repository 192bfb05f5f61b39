import numpy as np
import pytest
from recording import record

import mecsim
from mecsim import Action, Decision, Outcome
from mecsim.inputs.events import after_event

FADE = {"channel.mean_gain": "-130 dB"}


def fade_at(run, slot: float):
    yield run.env.timeout(slot)
    yield run.env.timeout(0)  # a late turn at the same instant still precedes the decisions
    run.set(FADE)


@pytest.mark.parametrize(("time", "first"), [(0, 0), (100, 100), (100.25, 101)])
def test_a_process_changes_outcomes_from_its_slot_on_and_not_before(time, first):
    calm = record("greedy")
    faded = record("greedy", {"processes": [{"use": fade_at, "slot": time}]})
    np.testing.assert_array_equal(faded.energy[:first], calm.energy[:first])
    np.testing.assert_allclose(faded.gain[first:], calm.gain[first:] * 1e-4)
    assert (faded.energy[first:] != calm.energy[first:]).any(axis=1).all()
    timed = record("greedy", {"events": [{"at": time / 1000, "set": FADE}]})
    np.testing.assert_array_equal(timed.energy, faded.energy)


def test_events_apply_in_time_order_and_may_be_nested_mappings():
    events = [
        {"at": "0.2 s", "set": {"tasks": {"arrival_probability": 1}}},
        {"at": "0.1 s", "set": {"tasks.arrival_probability": 0}},
    ]
    calm, paused = record("greedy"), record("greedy", {"events": events})
    assert (paused.outcome[100:200] == Outcome.IDLE).all()
    np.testing.assert_array_equal(paused.type[200:], calm.type[200:])


def test_policies_are_told_before_they_decide():
    log = []

    class Listening(mecsim.Policy):
        def changed(self, context):
            log.append(context.mean_gain[0])

        def decide(self, window):
            log.append(window.start)
            return Decision(action=Action.DROP)

    record(Listening, {"slots": 3, "events": [{"at": "2 ms", "set": FADE}]})
    assert log == [0, 1, pytest.approx(1e-13), 2]


def test_an_endless_process_ends_with_the_run_and_can_watch_the_node():
    backlogs = []

    def watch(run):
        while True:
            yield run.env.timeout(run.slots("10 ms"))
            backlogs.append(run.backlog)

    record("offload", {"processes": [watch], "edge": {"cores": 0, "late_jobs": "finish"}})
    assert len(backlogs) in (29, 30)
    assert (np.diff(backlogs) > 0).all()


def test_a_process_cannot_change_what_is_fixed():
    def grow(run):
        yield run.env.timeout(1)
        run.set({"devices.count": 12})

    with pytest.raises(mecsim.RunsFailed, match="cannot change during a run"):
        record("greedy", {"processes": [grow]})


def test_the_later_of_two_events_in_one_slot_wins():
    events = [
        {"at": "10.8 ms", "set": {"tasks.arrival_probability": 0}},
        {"at": "10.2 ms", "set": {"tasks.arrival_probability": 0.5}},
    ]
    assert (record("greedy", {"events": events}).outcome[11:] == Outcome.IDLE).all()


def test_a_process_that_keeps_changing_a_key_leaves_no_history():
    scenario = mecsim.load({})
    for step in range(50):
        scenario = after_event(scenario, {"channel.mean_gain": 1 + step}, ("processes", 0))
    assert len(scenario.origin.overridden) == 1
