"""The engine against closed forms, and against a plain reference on the same draws."""

import numpy as np
import pytest
import reference
from conftest import ROOT
from recording import record, run
from scipy import special, stats

from mecsim import Outcome

PAPER = {
    "slot": 1e-3,
    "max_frequency": 2e9,
    "capacitance": 1e-28,
    "max_power": 1,
    "mean_gain": 1e-9,
    "bandwidth": 1e6,
    "noise_density": 1e-19,
    "size": 1000,
    "cycles_per_bit": 1000,
    "tolerance": 0.01,
    "protect_above": 0.05,
    "levels": None,
    "strict": False,
}
WEAK = PAPER | {"mean_gain": 3e-12, "max_power": 0.3, "size": 1500, "cycles_per_bit": 400}
WIDE = PAPER | {"bandwidth": 5e6, "max_frequency": 3e9, "capacitance": 3e-30, "mean_gain": 1e-11}
SECTIONS = {
    "devices": ("max_frequency", "capacitance", "max_power"),
    "channel": ("mean_gain", "bandwidth", "noise_density"),
    "tasks": ("size", "cycles_per_bit"),
    "privacy": ("tolerance", "protect_above"),
}


def settings_of(p):
    dotted = {f"{section}.{key}": p[key] for section, keys in SECTIONS.items() for key in keys}
    return dotted | {"devices.frequency_levels": p["levels"]}


def closed_form(policy, p):
    """Mean energy, and the shares dropped and offloaded."""
    deadline = np.arange(1, 101) * 1e-5
    cycles = p["size"] * p["cycles_per_bit"]
    can_stay = cycles / deadline <= p["max_frequency"] * (1 + 1e-9)
    local = p["capacitance"] * cycles**3 / deadline**2
    if policy == "local":
        return np.mean(local * can_stay), 1 - can_stay.mean(), 0
    snr = 2 ** (p["size"] / (p["bandwidth"] * deadline)) - 1
    a = snr * p["noise_density"] * p["bandwidth"] / p["mean_gain"]
    x = np.maximum(a / p["max_power"], a * deadline / local * can_stay)
    energy = a * deadline * special.exp1(x) + -np.expm1(-x) * local * can_stay
    return energy.mean(), np.mean(-np.expm1(-x) * ~can_stay), np.exp(-x).mean()


def test_the_prices_give_the_published_table():
    """By quadrature over the product's own prices and fading law, so with no sampling error."""
    context = record("greedy", {"channel.gain_steps": None, "slots": 1}).context
    edges = special.expit(np.linspace(-25, 25, 40_001))
    gains, weights = context.gain_at(0, (edges[:-1] + edges[1:]) / 2), np.diff(edges) / 100
    local = context.price_local(0, 0, context.deadlines[0])[:, None]
    offload = context.price_offload(0, 0, context.deadlines[0], gains)
    for policy, energy, published in (
        ("local", local + 0 * gains, (102.51e-6, 0.49, 0)),
        ("greedy", np.minimum(local, offload), (2.3317e-6, 0.077782, 0.92188)),
    ):
        cells = np.nan_to_num(energy, posinf=0), np.isinf(energy), energy < local
        assert [(c @ weights).sum() for c in cells] == pytest.approx(published, rel=2e-4)
        assert closed_form(policy, PAPER) == pytest.approx(published, rel=1e-4)


@pytest.mark.parametrize("p", [PAPER, WEAK, WIDE])
@pytest.mark.parametrize("policy", ["local", "greedy"])
def test_means_match_the_closed_forms(policy, p):
    size = {"devices.count": 100, "slots": 10_000, "channel.gain_steps": None}
    seen = record(policy, settings_of(p) | size)
    energy, dropped, offloaded = closed_form(policy, p)
    tasks = seen.energy.size
    assert abs(seen.row.energy_per_task_j - energy) < 4 * seen.energy.std() / tasks**0.5
    for share, expected in ((seen.row.drop_rate, dropped), (seen.row.offload_rate, offloaded)):
        assert abs(share - expected) <= 4 * (expected * (1 - expected) / tasks) ** 0.5


@pytest.mark.parametrize(
    "p",
    [
        PAPER,
        WEAK | {"mean_gain": 5e-13},
        PAPER | {"tolerance": 0, "strict": True, "protect_above": 0.2},
        WIDE | {"levels": [1e9, 1.5e9, 2.5e9]},
    ],
)
@pytest.mark.parametrize("policy", ["greedy", "baseline", "pcosa"])
def test_every_task_matches_the_plain_reference(policy, p):
    entry = {"use": policy} | ({} if policy == "greedy" else {"strict": p["strict"]})
    extra = {"slots": 1000, "tasks.arrival_probability": 0.9, "window": 64}
    seen = record(entry, settings_of(p) | extra)
    draws = zip(seen.type.T.tolist(), seen.deadline.T.tolist(), seen.gain.T.tolist(), strict=True)
    tasks = [list(zip(*device, strict=True)) for device in draws]
    groups = seen.results.devices["group"].fillna(0).tolist()
    log = reference.simulate(policy, tasks, seen.context.profiles.tolist(), groups, p)
    action, energy, fake, fake_energy = np.array(log, dtype=object).T
    codes = np.vectorize(lambda name: getattr(Outcome, name.upper()))(action)
    np.testing.assert_array_equal(seen.outcome, codes)
    np.testing.assert_array_equal(seen.fake, fake)
    np.testing.assert_allclose(seen.energy, energy.astype(float), rtol=1e-9)
    np.testing.assert_allclose(seen.fake_energy, fake_energy.astype(float), rtol=1e-9)
    assert (seen.fake >= 0).any() == (policy == "pcosa")


def test_k5_is_in_line_with_the_prototypes():
    summary = run(base=ROOT / "scenarios" / "k5.yaml").summary.set_index("policy")
    expected = {
        "greedy": (2.3, 1, 1, 1),
        "baseline": (80, 0.98, 1, 1),
        "pcosa": (35, 0.45, 1, 1),
        "cover": (33, 0.18, 0.18, 0.2),
    }
    for policy, (microjoules, *scores) in expected.items():
        row = summary.loc[policy]
        assert row.energy_per_task_j * 1e6 == pytest.approx(microjoules, rel=0.15)
        assert row.drop_rate == pytest.approx(0.078, abs=0.001)
        found = [row.reid_frequency, row.reid_linking, row.reid_sequence]
        assert found == pytest.approx(scores, abs=0.1)


def test_a_deadline_that_needs_exactly_f_max_is_met():
    assert record("local", {"tasks.deadline": "0.5 ms"}).row.drop_rate == 0
    assert record("local", {"tasks.deadline": "0.4999 ms"}).row.drop_rate == 1


@pytest.mark.parametrize("access_points", [1, 4])
def test_draws_follow_their_laws(access_points):
    settings = {"slots": 8000, "tasks.arrival_probability": 0.6, "channel.gain_steps": None}
    seen = record("greedy", settings | {"channel.access_points": access_points})
    gains = seen.gain.ravel() / 1e-9
    assert stats.kstest(gains, lambda x: (1 - np.exp(-x)) ** access_points).pvalue > 0.001
    deadlines = np.rint(seen.deadline[seen.type >= 0] / 1e-5).astype(int)
    assert stats.chisquare(np.bincount(deadlines, minlength=101)[1:]).pvalue > 0.001
    counts = np.array([np.bincount(column + 1, minlength=11) for column in seen.type.T])
    expected = 8000 * np.column_stack([np.full(11, 0.4), 0.6 * seen.context.profiles])
    assert stats.chisquare(counts.ravel(), expected.ravel(), ddof=10).pvalue > 0.001


def test_tasks_repeat_as_often_as_asked():
    seen = record("greedy", {"slots": 8000, "tasks.repeat_probability": 0.3})
    by_chance = (seen.context.profiles**2).sum(axis=1).mean()
    repeats = np.mean(seen.type[1:] == seen.type[:-1])
    assert repeats == pytest.approx(0.3 + 0.7 * by_chance, abs=0.01)


def test_gains_are_quantised_and_follow_distance():
    seen = record("greedy", {"devices.distance": "100 m", "channel.gain_steps": 4})
    multiples = seen.gain / (1e-4 / 100**4 / 4)
    np.testing.assert_allclose(multiples, np.rint(multiples))
    assert np.rint(multiples.min()) == 1


def test_upload_shares_are_what_greedy_does():
    types = {"a": {}, "b": {"size": 4000, "cycles_per_bit": 100}, "c": {"deadline": "0.3 ms"}}
    settings = {"tasks.types": types, "devices.distance": {"min": 30, "max": 120}, "slots": 60_000}
    seen = record("greedy", settings)
    counts = np.array([np.bincount(column + 1, minlength=4)[1:] for column in seen.upload.T])
    expected = seen.context.upload_shares * counts.sum(axis=1, keepdims=True)
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected) + 1).all()
    assert np.abs(seen.context.upload_shares - seen.context.profiles).max() > 0.1
