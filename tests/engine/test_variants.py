"""Variants, held against runs in which each is a plain type, and against the closed form."""

import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import FIELDS, SMALL, picker, record, run

import mecsim
from mecsim import Action, Decision, Outcome

CUTS = [
    {"name": "raw", "size": 2000, "edge_cycles": 6e5},
    {"name": "early", "size": 900, "prepare_cycles": 8e4, "edge_cycles": 5e5},
    {"name": "late", "size": 200, "prepare_cycles": 1.6e5, "edge_cycles": 1e5, "download_size": 50},
]
LEVELS = [{"size": 2000}, {"size": 1000, "quality": 0.9}, {"size": 300, "quality": 0.6}]
WEIGHT = 2e-5
LOSSY = {"tasks.types": {"a": {"variants": LEVELS}}, "tasks.quality_weight": WEIGHT}


def listing(variants, **own):
    return {"tasks.types": {"a": own | {"variants": variants}}}


def alone(variant, **own):
    """The type that a variant would be, with none of the machinery of variants."""
    costs = {key: value for key, value in variant.items() if key not in ("name", "quality")}
    return {"tasks.types": {"a": own | costs}}


def upload_energy(seen):
    return np.where(seen.outcome == Outcome.OFFLOAD, seen.energy, np.inf)


def random_case(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    variants = [
        {
            "size": rng.uniform(2500, 3500) / 2**number,
            "prepare_cycles": rng.uniform(1e5, 1.5e5) * number,
            "edge_cycles": rng.uniform(1e4, 5e5),
            "download_size": pick(0, 100),
            "quality": 1 - rng.uniform(0, 0.1) * number,
        }
        for number in rng.permutation(4)[: pick(3, 4)].tolist()
    ]
    settings = {
        "seed": seed,
        "devices.distance": {"min": 10, "max": 120},
        "devices.circuit_power": pick(0, 0.01),
        "devices.frequency_levels": pick(None, None, ["0.5 GHz", "2 GHz"]),
        "channel.gain_steps": pick(None, 20),
        "channel.sharing": pick("none", "none", "equal"),
        "tasks.arrival_probability": pick(1, 0.4),
        "edge": pick(None, {"cores": 64, "frequency": "20 GHz"}),
    }
    return variants, settings


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("weight", [0, 1e-4])
def test_each_task_costs_the_least_of_the_runs_with_one_variant(seed, weight):
    variants, settings = random_case(seed)
    seen = record("offload", settings | listing(variants) | {"tasks.quality_weight": weight})
    each = np.array([upload_energy(record("offload", settings | alone(v))) for v in variants])
    costs = each + weight * (1 - np.array([v["quality"] for v in variants]))[:, None, None]
    sent, best = np.isfinite(costs).any(axis=0), costs.argmin(axis=0)
    np.testing.assert_allclose(upload_energy(seen), np.choose(best, each), rtol=1e-9)
    np.testing.assert_array_equal(seen.variant, np.where(sent, best, -1))
    assert len(np.unique(best[sent])) > 1


def test_levels_of_compression_follow_shannons_formula():
    seen = record("offload", LOSSY)
    context, quality = seen.context, np.array([1, 0.9, 0.6])
    bits = np.array([2000, 1000, 300])[:, None, None]
    snr = 2 ** (bits / (context.bandwidth * seen.deadline)) - 1
    power = snr * context.noise_power / seen.gain
    energy = np.where(power <= context.max_power, power * seen.deadline, np.inf)
    best = (energy + WEIGHT * (1 - quality)[:, None, None]).argmin(axis=0)
    sent = np.isfinite(energy).any(axis=0)
    np.testing.assert_allclose(upload_energy(seen), np.choose(best, energy), rtol=1e-9)
    np.testing.assert_array_equal(seen.air["bits"][sent], bits.ravel()[best[sent]])
    np.testing.assert_allclose(seen.quality, np.where(sent, quality[best], np.nan))
    assert set(best[sent]) == {0, 1, 2}


def test_a_size_ratio_follows_each_tasks_own_size():
    settings = {"tasks.size": {"min": 300, "max": 2000}, "channel.mean_gain": "-90 dB"}
    ways = [{"size": 500, "edge_cycles": 1}, {"size_ratio": 0.5}]
    plain, seen = (record("offload", settings | own) for own in (alone({}), listing(ways)))
    sent = seen.outcome == Outcome.OFFLOAD
    np.testing.assert_allclose(seen.air["bits"][sent], np.minimum(plain.size / 2, 500)[sent])
    np.testing.assert_array_equal(seen.cycles, plain.cycles)


WORLDS = {
    "one slot": {"edge": {"cores": 4, "queue_margin": "0.1 ms"}},
    "waiting": {"tasks.deadline": "8 ms", "tasks.arrival_probability": 0.1},
    "batteries": {"devices.battery.capacity": "0.2 mJ", "devices.harvest.power": "5 mW"},
}


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("policy", ["greedy", "weighted", "fastest", "partial", "pcosa", "unison"])
def test_a_single_variant_is_the_plain_type(policy, world):
    own = {"size": 900, "prepare_cycles": 4e4, "download_size": 50}
    settings = WORLDS[world] | {"slots": 60, "tasks.size": 900}
    ours, theirs = (record(policy, settings | types) for types in (listing([own]), alone(own)))
    for name in FIELDS:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, err_msg=name)
    shared = theirs.results.runs.columns
    pd.testing.assert_frame_equal(ours.results.runs[shared], theirs.results.runs, rtol=1e-6)


def test_a_type_without_variants_is_untouched_by_one_with():
    settings = {"tasks.size": {"min": 300, "max": 2000}}
    ours, theirs = (
        record("greedy", settings | {"tasks.types": {"a": own, "b": {"download_size": 30}}})
        for own in ({"variants": CUTS}, {})
    )
    np.testing.assert_allclose(ours.energy[ours.type == 1], theirs.energy[theirs.type == 1])
    assert ours.results.variants["type"].tolist() == ["a"] * 3


def test_a_scenario_without_variants_has_neither_their_table_nor_their_column():
    results = run()
    assert results.variants.empty and "quality_mean" not in results.runs


class Rotating(mecsim.Policy):
    """Takes the variants in turn, and leaves the choice to the engine in every fourth slot."""

    windowed = True

    def decide(self, window):
        named = window.slot % 4 - 1
        shown = np.where(named < 0, window.variant, named)
        possible = np.isfinite(window.as_variant(shown).offload_energy)
        return Decision(action=np.where(possible, Action.OFFLOAD, Action.DROP), variant=named)


class RotatingLists(Rotating):
    takes_lists = True


class RotatingSlots(Rotating):
    windowed = False


@pytest.mark.parametrize("policy", [Rotating, RotatingLists, RotatingSlots])
def test_a_named_variant_is_billed_and_sent_as_that_type_alone_would_be(policy):
    settings = {"tasks.arrival_probability": 0.6, "edge": {"cores": 64}}
    seen = record(policy, settings | listing(CUTS))
    others = [record("offload", settings | own) for own in (listing(CUTS), *map(alone, CUTS))]
    for turn, other in enumerate(others):
        for name in ("outcome", "energy", "latency"):
            np.testing.assert_allclose(getattr(seen, name)[turn::4], getattr(other, name)[turn::4])
        np.testing.assert_allclose(seen.air["bits"][turn::4], other.air["bits"][turn::4])
    assert set(seen.variant[3::4].ravel()) == {-1, 2}


@pytest.mark.parametrize("asks", ["nothing", "duration", "share", "best_offload", "best_split"])
@pytest.mark.parametrize("world", ["one slot", "batteries"])
def test_a_policy_that_knows_nothing_of_variants_is_billed_its_quote(asks, world):
    quotes = []

    class Unaware(mecsim.Policy):
        def decide(self, window):
            duration = share = None
            if asks == "nothing":
                quote = window.offload_energy
            elif asks == "duration":
                quote = window.price_offload(duration := window.deadline / 2)
            elif asks == "share":
                quote = window.price_offload(window.deadline, share=(share := 0.8))
            elif asks == "best_offload":
                duration, quote = window.best_offload(1, 0.05)
                duration = np.where(np.isfinite(quote), duration, np.nan)
            else:
                share, quote = window.best_split()
            quotes.append(quote)
            action = np.where(np.isfinite(quote), Action.OFFLOAD, Action.DROP)
            return Decision(action=action, duration=duration, share=share)

    # A split task that also prepares may be billed less than its quote, with or without variants.
    ways = LEVELS if asks == "share" else [*CUTS, {"size": 100, "quality": 0.5}]
    settings = WORLDS[world] | {"slots": 80, "tasks.quality_weight": 1e-4, "edge": None}
    seen, quoted = record(Unaware, settings | listing(ways)), np.concatenate(quotes)
    np.testing.assert_allclose(seen.energy, np.where(quoted < np.inf, quoted, 0), rtol=1e-6)
    assert not (seen.outcome == Outcome.LATE).any() and len(np.unique(seen.variant)) > 2


def test_a_low_battery_takes_a_variant_that_it_can_pay_for():
    settings = LOSSY | {"tasks.quality_weight": 1, "devices.battery.capacity": "50 µJ"}
    settings |= {"devices.harvest.power": "1 mW", "tasks.deadline": "1 ms"}
    ours, best_only = (record(p, settings) for p in ("offload", {"use": "offload", "variant": 0}))
    assert ours.row.miss_rate < best_only.row.miss_rate / 2 and ours.row.quality_mean < 1


@pytest.mark.parametrize("policy", ["fastest", "weighted", "partial"])
def test_an_empty_battery_can_pay_for_no_variant(policy):
    settings = LOSSY | {"slots": 5, "devices.battery": {"capacity": "1 mJ", "initial": 0}}
    assert record(policy, settings).row.drop_rate == 1


def test_weighted_counts_the_loss_of_quality_and_greedy_does_not():
    settings = listing([{"size": 100, "quality": 0.5}]) | {"tasks.deadline": "1 ms"}
    settings |= {"tasks.quality_weight": "1 J", "tasks.drop_cost": "2 J"}
    assert record("greedy", settings).row.offload_rate > 0.99
    assert record("weighted", settings).row.local_rate == 1


@pytest.mark.parametrize("warm", [0, 100])
@pytest.mark.parametrize("policy", ["weighted", "partial"])
def test_the_tables_add_up_from_the_tasks(policy, warm):
    settings = LOSSY | {"tasks.drop_cost": 1e-3, "tasks.quality_weight": 6e-5}
    settings |= {"warmup": warm / 1000, "edge": {"cores": 1, "queue_margin": "0.1 ms"}}
    whole, seen = record(policy, settings | {"warmup": 0}), record(policy, settings)
    variant, outcome, energy, share = (
        getattr(whole, name)[warm:] for name in ("variant", "outcome", "energy", "share")
    )
    finished = np.isin(outcome, [Outcome.LOCAL, Outcome.OFFLOAD])
    lost = np.where(outcome == Outcome.OFFLOAD, share * np.array([0, 0.1, 0.4])[variant], 0)
    assert seen.row.quality_mean == pytest.approx(1 - lost[finished].mean())
    cost = energy + 1e-3 * ~finished + 6e-5 * lost
    assert seen.row.cost_per_task_j == pytest.approx(cost.mean())
    for row in seen.results.variants.itertuples():
        own = variant == row.variant
        assert (row.tasks, row.share) == (own.sum(), pytest.approx(own.mean()))
        assert row.energy_per_task_j == pytest.approx(energy[own].mean())
        assert row.late_rate == pytest.approx((outcome[own] == Outcome.LATE).mean())
    assert seen.row.late_rate > 0 and lost.any()


def test_the_node_does_the_chosen_variants_work():
    seen = record("offload", listing(CUTS[1:]) | {"edge": {"cores": 64, "frequency": "10 GHz"}})
    cycles = np.array([5e5, 1e5, 0])[seen.variant].sum()
    assert seen.row.utilisation == pytest.approx(cycles / (64 * 10e9 * 0.3), rel=0.01)


def test_the_trace_and_the_saved_table_name_each_variant(tmp_path):
    settings = listing([{"name": "=007", "size": 2000}, {"size": 900, "quality": 0.9}])
    settings |= {"tasks.quality_weight": WEIGHT, "policies": ["greedy"]}
    run(settings, out=tmp_path / "out", trace=True, plots=False)
    results = mecsim.read_results(tmp_path / "out")
    table, trace = results.variants, results.trace
    assert table["variant_name"].tolist() == ["=007", "1"]
    assert trace["variant"].value_counts().sort_index().tolist() == table["tasks"].tolist()
    assert trace["quality"].mean() == pytest.approx(results.runs["quality_mean"][0])


def test_a_submitted_task_has_variants_of_its_own_size():
    def sender(run):
        while True:
            yield run.submit(device=0, type="a", size=800)

    ways = [{"size": 5000}, {"size_ratio": 0.25}]
    settings = {"slots": 20, "tasks.arrival_probability": 0, "processes": [sender]}
    bits = record("offload", settings | listing(ways)).air["bits"]
    assert set(bits[bits > 0]) == {200}


@pytest.mark.parametrize(
    ("types", "variant", "said"),
    [
        (listing(CUTS), 3, "type 'a' has no variant 3. They are numbered 0 to 2"),
        (listing(CUTS), 0.5, "has no variant 0.5"),
        (listing(CUTS), -2, "has no variant -2"),
        (alone({}), 1, "type 'a' has no variant 1. The only one is 0"),
        ({"tasks.types": {"a": {"variants": CUTS}, "b": {}}}, 2, "type 'b' has no variant 2"),
        (listing([{}, {"size": 1e9}]), 1, "cannot be offloaded"),
    ],
)
def test_an_impossible_variant_is_refused(types, variant, said):
    class Wrong(mecsim.Policy):
        def decide(self, window):
            return Decision(action=Action.OFFLOAD, variant=variant)

    easy = {"channel.mean_gain": "-60 dB", "tasks.deadline": "1 ms", "policies": [Wrong]}
    with pytest.raises(mecsim.RunsFailed, match=said):
        run(types | easy)


@pytest.mark.parametrize(
    ("variants", "said"),
    [
        ([], r"tasks\.types\.a\.variants: must not be empty"),
        ([{}] * 101, r"tasks\.types\.a\.variants: .*limit of 100"),
        ([{}, {"quality": 1.2}], r"variants\.1\.quality: .*1"),
        ([{"quality": -0.1}], r"variants\.0\.quality: .*0"),
        ([{"quality": np.nan}], r"variants\.0\.quality"),
        ([{"size": 0}], r"variants\.0\.size"),
        ([{"size": {"min": 1, "max": 2}}], "set size_ratio"),
        ([{"size": 5, "size_ratio": 0.5}], "Keep one of the two"),
        ([{"name": "x"}, {"name": "x"}], "two variants are called 'x'"),
        ([{"name": "1"}, {}], "two variants are called '1'"),
        ([{"qualty": 1}], "Did you mean 'quality'"),
    ],
)
def test_a_wrong_list_of_variants_is_refused_by_name(variants, said):
    with pytest.raises(mecsim.InputError, match=said):
        run(listing(variants))


def test_a_policy_cannot_keep_to_a_variant_that_no_type_has():
    with pytest.raises(mecsim.InputError, match=r"no type has the variant 'erly'.*'early'"):
        run(listing(CUTS) | {"policies": [{"use": "greedy", "variant": "erly"}]})


def measuring(costs):
    class Listed(mecsim.Workload):
        def measure(self, rng):
            return mecsim.Measurement([mecsim.CostRecord(**cost) for cost in costs])

    return {"tasks.types": {"a": {"workload": Listed}}}


RECORD = {"local_cycles": 1e6, "upload_bits": 1000, "edge_cycles": 1e6}


def test_a_workloads_variants_are_those_of_a_plain_type():
    costs = [RECORD | {"upload_bits": v["size"], "quality": v.get("quality", 1)} for v in LEVELS]
    ours, theirs = (record("greedy", LOSSY | own) for own in (measuring(costs), {}))
    pd.testing.assert_frame_equal(ours.results.variants, theirs.results.variants)
    assert (ours.results.variants["tasks"] > 0).all()


@pytest.mark.parametrize(
    ("costs", "said"),
    [
        ([], "1 to 100 variants, not 0"),
        ([RECORD | {"quality": 2}], "quality must be from 0 to 1, not 2"),
        ([RECORD, RECORD | {"local_cycles": 5}], "the same local_cycles"),
    ],
)
def test_a_workloads_wrong_variants_are_refused(costs, said):
    with pytest.raises((mecsim.InputError, mecsim.PluginError), match=said):
        run(measuring(costs))


def test_the_split_inference_example_offers_every_cut():
    def with_cut(cut):
        own = {"sweep": {}, "figures": [], "slots": 30, "tasks.types.patch.cut": cut, "edge": None}
        return record("offload", own, ROOT / "examples" / "split_inference.yaml")

    seen = with_cut("every")
    cuts = seen.results.variants["variant_name"].tolist()
    assert cuts == ["stem", "layer1", "layer2", "layer3", "layer4", "head"]
    least = np.min([upload_energy(with_cut(cut)) for cut in cuts], axis=0)
    np.testing.assert_allclose(upload_energy(seen), least, rtol=1e-9)


def test_each_of_a_projections_dimensions_is_a_variant_with_its_own_accuracy():
    def with_dimensions(dimensions):
        return run({"tasks.types.a": {"workload": "projection", "dimensions": dimensions}}, base)

    base = SMALL | {"policies": ["offload"], "metrics": []}
    table = with_dimensions([1, 4]).variants
    alone = [with_dimensions(count).runs["type.a.accuracy"][0] for count in (1, 4)]
    assert table["variant_name"].tolist() == ["d1", "d4"]
    assert table["quality"].tolist() == alone and alone[0] < alone[1]
    assert table["size_bits"][1] == 4 * table["size_bits"][0]


DEFENCES = ["baseline", "pcosa", "cover", "unison", "metronome"]


@pytest.mark.parametrize("defence", DEFENCES)
@pytest.mark.parametrize("variant", [None, "early"])
def test_a_defence_puts_on_the_air_what_it_would_with_one_variant_alone(defence, variant):
    settings = {"tasks.arrival_probability": 0.5, "slots": 100, "tasks.size": 900}
    settings |= {"devices.distance": {"min": 20, "max": 80}}
    other = {"tasks.types.b": {}}
    assert len(set(record("greedy", settings | listing(CUTS)).variant.ravel()) - {-1}) > 1
    seen = record({"use": defence, "variant": variant}, settings | listing(CUTS) | other)
    (number,) = set(seen.variant[seen.type == 0]) - {-1}
    assert variant in (None, CUTS[number]["name"])
    own = CUTS[number] | {"cycles_per_bit": 900e3 / CUTS[number]["size"]}
    plain = record(defence, settings | alone(own) | other)
    for name, heard in seen.air.items():
        np.testing.assert_allclose(heard, plain.air[name], rtol=1e-6, err_msg=name)


def test_the_figure_shows_each_variants_share():
    results = run(LOSSY | {"policies": ["greedy"]})
    (ax,) = mecsim.plot.variants(results).axes
    widths = [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(widths, 100 * results.variants["share"])


def test_a_cost_record_keeps_its_quality_and_name_apart_from_its_six_fields():
    plain = mecsim.CostRecord(local_cycles=1, upload_bits=2)
    rough = dataclasses.replace(plain, quality=0.5, name="rough")
    assert dataclasses.astuple(rough) == dataclasses.astuple(plain) == (1, 2, 0, 0, 0, None)
    assert rough != plain and len({rough, plain, copy.deepcopy(rough)}) == 2
    assert dataclasses.replace(rough, upload_bits=3).quality == 0.5 and "rough" in repr(rough)
