"""Each observer catches a leak of its own kind, which the others before it miss."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from recording import run

import mecsim
from mecsim import Action, Decision
from mecsim.metrics import Frequency, Places, Timing
from mecsim.model.cells import Cells
from mecsim.model.plugins.bases import InformedObserver
from mecsim.model.plugins.uploads import Air, Knowledge, Uploads

DEVICES = 12
OF_TYPES = ["frequency", "linking", "sequence"]
ALIKE = {
    "slots": 3000,
    "replications": 1,
    "devices": {"count": DEVICES},
    "channel": {"fading": "none"},
    "tasks": {"types": 1, "deadline": "1 ms", "arrival_probability": 0.3},
    "metrics": [*OF_TYPES, "length", "timing", "learned"],
}


@dataclass
class Leaky(mecsim.Policy):
    """Sends fakes at random, in the same way on every device but for one planted leak."""

    leak: str

    windowed = True

    def setup(self, context):
        self.rng = context.rng

    def decide(self, window):
        own, slots = np.arange(DEVICES), window.start + np.arange(window.shape[0])[:, None]
        sends, length, bits = self.rng.random(window.shape) < 0.3, 5e-4, 1000
        drawn = self.rng.uniform(4e-4, 6e-4, window.shape)
        match self.leak:
            case "a favourite length":  # within one rough bin, so only its exact value tells
                length = np.where(self.rng.random(window.shape) < 0.2, 5e-4 + own * 1e-9, drawn)
            case "a spread of lengths":
                length = drawn * 0.8**own
            case "bits":
                bits = 1000 + own
            case "moments":
                sends = window.type >= 0
            case "a beat":
                sends = slots % DEVICES == own
        fake = np.where(sends, 0, -1)
        return Decision(action=Action.LOCAL, fake=fake, fake_duration=length, fake_size=bits)


@pytest.mark.parametrize(
    ("leak", "caught_by"),
    [
        ("none", []),
        ("a favourite length", ["length", "learned"]),
        ("a spread of lengths", ["length", "learned"]),
        ("bits", ["length", "learned"]),
        ("moments", ["timing"]),
        ("a beat", ["learned"]),
    ],
)
def test_a_planted_leak_is_caught(leak, caught_by):
    row = run({"policies": [{"use": Leaky, "leak": leak}]}, ALIKE).runs.iloc[0]
    for observer in ALIKE["metrics"]:
        score = row[f"reid_{observer}"]
        assert score > 0.7 if observer in caught_by else score < 0.34, observer


def watch(observer, types, first, nodes=0, step=7):
    """Show an observer some made-up uploads, a few slots at a time."""
    slots, devices = types.shape
    known = {"upload_shares": np.eye(devices), "rng": np.random.default_rng(0)}
    observer.setup(Knowledge(device_count=devices, type_count=devices, slots=slots, **known))
    for start in range(0, slots, step):
        stretch = range(slots)[start : start + step]
        rows, columns = np.nonzero(types[start : start + step] >= 0)
        cells = Cells.numbered(stretch, devices, (start + rows) * devices + columns)
        shown, starts, heard_by = (
            np.broadcast_to(grid, types.shape)[cells.slot, cells.device].astype(kind)
            for grid, kind in ((types, np.int16), (first, bool), (nodes, np.int32))
        )
        air = Air(cells, shown, starts, lambda starts=starts: (starts * 1.0, starts * 1.0))
        observer.observe(Uploads(air, heard_by.copy))
    (score,) = observer.result().values()
    return score


def test_places_names_those_who_keep_to_their_own_nodes():
    types, slots = np.zeros((140, 6), int), np.arange(140)[:, None]
    commutes = np.where(slots // 7 % 2, np.arange(6), 9)
    assert watch(Places(), types, types == 0, commutes) == 1
    assert watch(Places(), types, types == 0, commutes // 3) == pytest.approx(1 / 3)
    assert watch(Places(), types - 1, types < 0, commutes) == pytest.approx(1 / 6)


def test_frequency_counts_starts_and_not_slots():
    # Each device starts two short uploads of its own type, and a long one of the other's.
    types = np.array([[0, 1]] * 2 + [[1, 0]] * 8)
    assert watch(Frequency(), types, np.broadcast_to(np.arange(10)[:, None] < 3, (10, 2))) == 1


class Spy(InformedObserver):
    """Keeps all that it is told."""

    moments = 8

    def setup(self, knowledge):
        self.tips, self.air, self.now = [], [], 0
        type(self).last = self

    def tip_off(self, moments):
        assert moments.slot.min() >= self.now
        self.tips.append(np.array(moments))

    def observe(self, uploads):
        self.now = uploads.start + len(uploads.type)
        assert not self.tips or self.tips[-1][0].max() < self.now
        self.air.append(np.array([uploads.type, uploads.first]))

    def result(self):
        self.tips, self.air = np.hstack(self.tips), np.hstack(self.air)
        return {}


class Tasks(mecsim.Metric):
    def setup(self, context):
        type(self).types = []

    def observe(self, outcomes):
        self.types.append(outcomes.type)

    def result(self):
        return {}


WAITING = {"slots": 400, "tasks.types": 2, "tasks.arrival_probability": 0.4, "warmup": "11 ms"}
WAITING |= {"tasks.deadline": {"min": "2 ms", "max": "6 ms"}, "policies": ["random"]}


def test_moments_are_real_tasks_spread_over_the_run_whatever_the_window():
    told = []
    for window in (1, 13, None):
        run(WAITING | {"metrics": [Spy, Tasks], "window": window})
        told.append(Spy.last.tips)
    slot, target, task_type, patience = told[0]
    assert all(np.array_equal(told[0], other) for other in told)
    assert (np.vstack(Tasks.types)[slot, target] == task_type).all() and task_type.min() == 0
    assert len(set(zip(slot, target, strict=True))) == len(slot) > 0.95 * 8 * 11
    assert np.bincount(target).max() == 8 and set(patience) == {6}
    assert slot.mean() == pytest.approx(389 / 2, rel=0.2)


def test_moments_of_a_log_are_drawn_from_its_tasks(tmp_path):
    rows = [f"a,{t / 1000},x" for t in range(100)] + ["b,0.05,y", "b,9,y"]
    (log := tmp_path / "log.csv").write_text("\n".join(["user,time,task", *rows]))
    run(
        {"policies": ["greedy"], "metrics": [Spy]},
        {"replications": 1, "tasks": {"replay": {"file": log}}},
    )
    slot, target, *_ = Spy.last.tips
    assert slot[target == 1].tolist() == [50, 9000]
    assert len(set(slot[target == 0])) == 8 and slot[target == 0].max() > 30


@pytest.mark.parametrize("moments", [1, 2, 30])
def test_timing_matches_its_definition(monkeypatch, moments):
    monkeypatch.setattr(Spy, "moments", moments)
    metrics = [Spy, {"use": Timing, "moments": moments}]
    score = run(WAITING | {"metrics": metrics, "window": 5}).runs["reid_timing"][0]
    (types, first), points = Spy.last.air, np.zeros((11, 11))
    appears = (first == 1) | (types != np.vstack([[-1] * 11, types[:-1]]))
    for slot, target, task_type, patience in Spy.last.tips.T:
        for device in range(11):
            waits = np.flatnonzero((appears & (types == task_type))[slot:, device][:patience])
            points[target, device] += 12 - int(math.log2(1 + waits[0])) if len(waits) else 0
    points -= first.sum(axis=0) / 1000
    best = points == points.max(axis=1, keepdims=True)
    named = (best.diagonal() / best.sum(axis=1))[np.unique(Spy.last.tips[1])]
    assert score == pytest.approx(named.mean())


@pytest.mark.parametrize("wrong", [{"moments": -1}, {"moments": 2.5}, {"targets": [11]}])
def test_an_impossible_request_for_moments_is_named(monkeypatch, wrong):
    ((name, value),) = wrong.items()
    monkeypatch.setattr(Spy, name, value)
    with pytest.raises(mecsim.PluginError, match=f"observer 'Spy': {name} must"):
        run({"metrics": [Spy], "policies": ["greedy"]})


def test_scores_do_not_depend_on_the_window():
    metrics = {"metrics": ["frequency", "length", "timing", "learned", "places"]}
    one, other = (
        run(WAITING | metrics | {"window": w}).runs.filter(like="reid") for w in (3, None)
    )
    assert one.equals(other)


def test_runs_with_nothing_to_go_on_have_no_score_or_that_of_chance():
    metrics = {"metrics": ["length", "timing", "learned", "places"], "policies": ["local"]}
    assert run(metrics).runs.filter(like="reid").to_numpy() == pytest.approx(1 / 11)
    idle = run(metrics | {"slots": 1, "tasks.arrival_probability": 0})
    assert idle.runs.filter(like="reid").isna().all(axis=None)
    pair = {"devices.count": 2, "privacy.k": 2, "policies": ["greedy"]}
    assert run(metrics | pair).runs["reid_learned"][0] == 1
