import warnings

import numpy as np
import pytest
from conftest import ROOT
from recording import SMALL, record, run
from scipy import optimize, stats

import mecsim
from mecsim.policies.privacy import cover_plan
from mecsim.policies.privacy.cover_plan import water_fill

K5 = ROOT / "scenarios" / "k5.yaml"
OBSERVERS = ["reid_frequency", "reid_linking", "reid_sequence"]
HARD_CASES = {
    "near and far": {"devices.distance": {"min": "20 m", "max": "150 m"}},
    "unequal types": {
        "tasks.types": {
            "small": {"size": 200},
            "large": {"size": 4000, "cycles_per_bit": 200},
            "urgent": {"deadline": "0.3 ms"},
            "remote": {"local": False, "prepare_cycles": 5e4, "download_size": 100},
        },
        "channel.mean_gain": "-112 dB",
    },
    "arrival event": {"events": [{"at": "5 s", "set": {"tasks.arrival_probability": 0.4}}]},
    "everything": {
        "devices.classes": {
            "busy": {"count": 23, "mean_gain": "-125 dB", "max_power": 0.4},
            "idle": {"count": 27, "arrival_probability": 0.3, "max_frequency": "1.2 GHz"},
        },
        "devices.frequency_levels": ["0.6 GHz", "1.2 GHz", "2 GHz"],
        "channel.access_points": 3,
        "channel.gain_steps": 3,
        "events": [{"at": "5 s", "set": {"devices.classes.idle.mean_gain": "-130 dB"}}],
    },
}


@pytest.fixture(params=["k5", "msnbc"])
def population(request):
    if request.param == "k5":
        return {}
    log = request.getfixturevalue("real_data") / "msnbc323.csv"
    return {"tasks.profiles.file": log, "devices.count": None, "replications": 2, "slots": 10_000}


def members_differ(seen, span):
    """The p-value of one chi-squared test over all groups, on disjoint runs of `span` symbols."""
    symbols = seen.upload.astype(int) + 1
    kinds = seen.context.type_count + 1
    patterns = symbols if span == 1 else symbols[0::2] * kinds + symbols[1::2]
    counts = np.array([np.bincount(column, minlength=kinds**span) for column in patterns.T])
    groups, statistic, freedom = seen.results.devices["group"].to_numpy(int), 0, 0
    for group in np.unique(groups):
        table = counts[groups == group]
        rare = table.mean(axis=0) < 10
        table = np.column_stack([table[:, ~rare], table[:, rare].sum(axis=1)])
        test = stats.chi2_contingency(table[:, table.any(axis=0)], correction=False)
        statistic, freedom = statistic + test.statistic, freedom + test.dof
    return stats.chi2.sf(statistic, freedom)


def assert_anonymous(settings, k=5, base=K5):
    results = run(settings | {"policies": ["cover"]}, base)
    samples = len(results.devices)
    allowed = 1 / k + 3 * np.sqrt((1 / k) * (1 - 1 / k) / samples)
    assert (results.summary[OBSERVERS] <= allowed).all(axis=None)


@pytest.mark.parametrize("k", [2, 5, 10])
def test_members_are_alike_under_cover_and_not_under_pcosa(population, k):
    settings = population | {"privacy.k": k}
    assert_anonymous(settings, k)
    cover, pcosa = (record(policy, settings, K5) for policy in ("cover", "pcosa"))
    for span in (1, 2):
        assert members_differ(cover, span) > 0.001 > members_differ(pcosa, span)


@pytest.mark.parametrize("case", HARD_CASES)
def test_members_stay_alike_in_hard_cases(case):
    assert_anonymous(HARD_CASES[case])
    seen = record("cover", HARD_CASES[case], K5)
    assert (seen.upload >= 0).mean() > 0.2  # silence would pass too
    assert min(members_differ(seen, 1), members_differ(seen, 2)) > 0.001


def test_cover_holds_on_the_mixed_scenario():
    assert_anonymous({}, base=ROOT / "scenarios" / "mixed.yaml")


def test_cover_costs_about_what_pcosa_does(population):
    settings = population | {"policies": ["greedy", "pcosa", "cover"]}
    greedy, pcosa, cover = run(settings, K5).summary.itertuples()
    assert cover.energy_per_task_j <= 1.15 * pcosa.energy_per_task_j
    assert cover.drop_rate <= greedy.drop_rate + 0.002


@pytest.mark.parametrize("seed", range(25))
def test_water_filling_reaches_the_linear_programmes_optimum(seed):
    rng = np.random.default_rng(seed)
    members, types = rng.integers(1, 5), rng.integers(1, 5)
    rates = rng.dirichlet(np.ones(types), members) * rng.choice([0, 0.3, 1, 1], (members, 1))
    fillers = rng.exponential(0.3, (members, types))
    savings = [
        -np.sort(fillers[:, [m]] - rng.exponential(1, (members, rng.integers(1, 6))))
        for m in range(types)
    ]

    def least_cost(shares=None):
        """Variables: the shares, then for each member and type the mass shown and the filler."""
        costs, bounds, owners = [0] * types, [(0, 1)] * types, []
        if shares is not None:
            bounds = [(share, share) for share in shares]
        for member, m in np.ndindex(members, types):
            saved = savings[m][member]
            owners.append((m, range(len(costs), len(costs) + len(saved) + 1)))
            costs += [*-saved, fillers[member, m]]
            bounds += [(0, rates[member, m] / len(saved))] * len(saved) + [(0, None)]
        balance = np.zeros((len(owners), len(costs)))
        for row, (m, columns) in zip(balance, owners, strict=True):
            row[m], row[columns] = -1, 1
        total = [np.arange(len(costs)) < types]
        return optimize.linprog(costs, total, [1 + 1e-12], balance, np.zeros(len(owners)), bounds)

    shares = water_fill(rates[None], [saved[None] for saved in savings], fillers[None])[0]
    optimum = least_cost()
    assert least_cost(shares).fun == pytest.approx(optimum.fun, abs=1e-9)
    np.testing.assert_allclose(shares, optimum.x[:types], atol=1e-7)


def test_silence_on_a_weak_channel_is_raised_where_that_pays():
    weak = {"channel.mean_gain": "-120 dB", "slots": 5000}
    cover, pcosa = (record(policy, weak, K5) for policy in ("cover", "pcosa"))
    fake_is_impossible = np.mean(cover.gain < 1e-13)
    assert np.mean(cover.upload < 0) > 2 * fake_is_impossible
    assert cover.row.cost_per_task_j < pcosa.row.cost_per_task_j


def test_groups_of_one_run_greedy():
    np.testing.assert_array_equal(record({"use": "cover", "k": 1}).energy, record("greedy").energy)


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"tasks.repeat_probability": 0.27}, "independent draws"),
        ({"policies.cover.estimate_from": 1000}, "profiles are estimated"),
        ({"tasks.cycles_per_bit": 5000}, "too little slack"),
        ({"tasks.arrival_probability": 0.1, "tasks.profiles.dirichlet": 0.05}, "more fakes than"),
    ],
)
def test_it_warns_when_an_assumption_fails(settings, warning):
    with pytest.warns(mecsim.MecsimWarning, match=warning):
        mecsim.run(mecsim.load(SMALL | {"policies": ["cover"]}, settings))


def test_it_is_quiet_when_they_hold():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not mecsim.run(SMALL | {"policies": ["cover"]}).warnings


def test_bursts_defeat_it():
    row = record("cover", {"tasks.repeat_probability": 0.27}, K5).row
    assert row.reid_sequence > 0.8


def test_a_plan_too_large_to_hold_is_coarser_but_as_private(monkeypatch):
    monkeypatch.setattr(cover_plan, "MAX_PLAN_ROWS", 300)
    seen = record("cover", HARD_CASES["near and far"], K5)
    plan = cover_plan.make_plan(seen.context, np.arange(50) // 5, seen.context.profiles)
    assert plan.ranks.size <= 300 * 128
    assert members_differ(seen, 1) > 0.001
