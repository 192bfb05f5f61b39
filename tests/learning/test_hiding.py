"""The further features, the actions that hide, and the reward for privacy."""

import runpy

import numpy as np
import pytest
from conftest import ROOT
from engine.test_combinations import DEVICES, Visitors
from recording import record, run
from scipy.stats import chi2_contingency, entropy

import mecsim
from mecsim import Outcome
from mecsim.gym import EXTRA_FEATURES, FEATURES, AgentPolicy, Hiding, Interface
from mecsim.metrics.leak import leaked_bits

from .playing import CITY, FORMS, GRAPHS, MODEM, QUIET, WAITING, environment, played, scattered

pytestmark = pytest.mark.filterwarnings(*QUIET)
FAKE, HOLD = 3, 13  # the first of each, with ten types
HEAVY = {"tasks.cycles_per_bit": 1e5, "tasks.deadline": "20 ms", "tasks.arrival_probability": 0.02}


def starts_heard(air):
    """Slots × devices × types."""
    return (air["type"][..., None] == np.arange(10)) & air["first"][..., None]


def columns(settings, features, rule=scattered):
    """An episode's features by name, as slots × devices × parts, and the same rule's record."""
    interface = Hiding(features)
    seen = played(environment("single", settings, interface=interface), rule, 1).observations[:-1]
    names = np.array([name.partition(".")[0] for name in interface.feature_names()])
    truth = record(AgentPolicy(rule, interface), settings | {"seed": 1})
    return {name: seen[..., names == name] for name in names}, truth


def test_the_released_features_come_first_and_the_others_in_the_order_asked():
    interface = Interface(["speed", "position"])
    more, usual = (environment("single", CITY, interface=own) for own in (interface, None))
    assert interface.feature_names() == [*FEATURES, "speed", "position.x", "position.y"]
    assert more.observation_space.shape == (11, 18)
    np.testing.assert_array_equal(more.reset(seed=1)[0][:, :15], usual.reset(seed=1)[0])


def test_the_features_of_a_city_follow_devices_that_circle_and_leave_and_a_node_that_moves():
    settings = CITY | {"devices.count": DEVICES, "devices.mobility": Visitors, "slots": 63}
    settings["events"] = [{"at": "35 ms", "set": {"nodes.0.x": 20}}]
    seen, truth = columns(settings, ["position", "speed", "node_distance"])
    steps, node = np.arange(63) // 7 * 0.007, np.array(truth.air["node"])
    places = np.array([Visitors().positions(time) for time in steps])
    present = np.array([Visitors().is_present(time) for time in steps])
    np.testing.assert_allclose(seen["position"], places / (300, 200) * present[..., None], 1e-6)

    speed = 2 * 60 * np.sin(20 * 0.007 / 2) / 0.007  # along the chord of a step
    has_moved = present & np.vstack([np.zeros((7, DEVICES), bool), present[:-7]])
    np.testing.assert_allclose(seen["speed"][..., 0], has_moved * speed / (speed + 10), 1e-6)

    sites = np.tile([[75.0, 50], [225, 50], [75, 150], [225, 150]], (63, 1, 1))
    sites[35:, 0, 0] = 20
    metres = np.linalg.norm(places - sites[np.arange(63)[:, None], node], axis=2)
    distance, heard = seen["node_distance"][..., 0], (node >= 0) & present
    np.testing.assert_allclose(distance[heard], (metres / (metres + 100))[heard], 1e-6)
    assert (distance[~present] == 1).all() and (node[35:] == 0).any()


def test_the_nodes_load_is_for_each_core_that_it_has_now():
    events = [{"at": at, "set": {"edge.cores": cores}} for at, cores in ((0.01, 4), (0.02, 0))]
    edge = {"cores": 1, "frequency": "1 GHz", "late_jobs": "finish"}
    seen, _ = columns(WAITING | {"edge": edge, "events": events, "slots": 30}, ["node_load"])
    load, backlog = seen["node_load"][:, 0, 0], seen["node_backlog"][:, 0, 0]
    work = backlog / (1 - backlog)  # in longest deadlines
    np.testing.assert_allclose(load, work / (work + np.repeat([1, 4, 0], 10)), 1e-5)
    assert load[5:20].min() > 0


def test_the_modems_tail_runs_out_after_an_upload():
    def uploads_once(observation, action_masks):
        return np.where(observation[:, FEATURES.index("task")], 1, 2)

    settings = {"devices.modem": MODEM, "tasks.deadline": "1 ms", "slots": 8}
    settings["events"] = [{"at": "1 ms", "set": {"tasks.arrival_probability": 0}}]
    seen, _ = columns(settings, ["modem_tail"], uploads_once)
    tail = seen["modem_tail"][:, 0, 0]
    assert tail[0] == 0 and 0.75 < tail[1] <= 1
    np.testing.assert_allclose(tail[1:], (tail[1] - np.arange(7) / 4).clip(0), atol=1e-6)


@pytest.mark.parametrize("settings", [{}, HEAVY], ids=["one slot", "waiting"])
def test_the_features_of_uploads_count_what_an_observer_hears(settings):
    features = ["task_type", "recent_uploads", "upload_excess"]
    seen, truth = columns(settings | {"slots": 120, "window": 50}, features)
    np.testing.assert_array_equal(seen["task_type"], truth.type[..., None] == np.arange(10))
    recent, counts = np.zeros((11, 10)), np.ones((11, 10))
    for slot, starts in enumerate(starts_heard(truth.air)):
        np.testing.assert_allclose(seen["recent_uploads"][slot], recent, atol=1e-6)
        excess = counts / (counts + counts.mean(axis=0))
        np.testing.assert_allclose(seen["upload_excess"][slot], excess, atol=1e-6)
        recent = np.where(starts.any(axis=1)[:, None], 0.95 * recent + 0.05 * starts, recent)
        counts += starts
    assert counts.sum() > 110 + 30


def test_what_cannot_be_is_refused_by_name():
    for make, message in [
        (lambda: Interface(["postion"]), "no feature 'postion'. Did you mean 'position'"),
        (lambda: Interface(["battery"]), "every observation has 'battery'"),
        (lambda: Interface(["speed"]).feature_names(), "make an environment first"),
        (lambda: Interface(5), "a list of names"),
        (lambda: environment("parallel", interface=Hiding), "must be an instance"),
        (lambda: environment("single", interface=["speed"]), "must be an instance"),
        (lambda: AgentPolicy(scattered, Hiding), "must be an instance"),
        (lambda: environment("single", skip_idle="no"), "skip_idle must be True or False"),
        (lambda: environment("single", reward_scale="1 mJ"), "as a plain number"),
        (lambda: Hiding().action_names(), "make an environment first"),
        (lambda: Hiding(holds=[0.5, 1]), "each of holds is a share"),
        (lambda: environment("parallel", interface=Interface("speed")), "'speed' needs a city"),
        (
            lambda: run({"policies": [AgentPolicy(scattered, Interface(EXTRA_FEATURES))]}),
            r"policies\.0: the feature 'position' needs a city",
        ),
        (lambda: environment("single", privacy_weight=-1), "privacy_weight"),
        (lambda: environment("single", privacy_weight="1 s"), "privacy_weight"),
        (lambda: environment("single", privacy_weight=np.nan), "privacy_weight"),
        (
            lambda: environment("single", interface=Hiding()).step(np.arange(4, 15)),
            "from 0 to 13, but that of device 10 is 14",
        ),
    ]:
        with pytest.raises(mecsim.InputError, match=message):
            make()


def always(action, interface=None):
    return AgentPolicy(lambda observation: np.full(len(observation), action), interface or Hiding())


def test_a_fake_is_of_its_type_and_its_task_is_computed_if_it_can_be():
    settings = {"channel.mean_gain": "-125 dB"}  # at which some fakes are impossible
    faking, local = (record(policy, settings) for policy in (always(FAKE + 6), "local"))
    np.testing.assert_array_equal(faking.outcome, local.outcome)
    can = faking.gain >= faking.context.least_fake_gain[:, 6]
    np.testing.assert_array_equal(faking.air["type"], np.where(can, 6, -1))
    assert 0.1 < can.mean() < 0.9
    episode = played(environment("single", settings, interface=Hiding()), scattered, seed=1)
    np.testing.assert_array_equal(episode.masks[:-1, :, FAKE + 6], can)
    assert not episode.masks[..., HOLD].any()


ONE_TASK = HEAVY | {
    "slots": 30,
    "channel.fading": "none",
    "tasks.arrival_probability": 1,
    "events": [{"at": "1 ms", "set": {"tasks.arrival_probability": 0}}],
}


@pytest.mark.parametrize(("hold", "delay"), [(0, 5), (1, 10), (2, 19)])
def test_a_held_upload_starts_after_its_share_of_the_deadline_and_is_in_time(hold, delay):
    interface = Hiding(holds=(0.25, 0.5, 1 - 1e-12))
    held = record(always(HOLD + hold, interface), ONE_TASK)
    assert held.air["first"].argmax(axis=0).tolist() == [delay] * 11
    assert (held.outcome[0] == Outcome.OFFLOAD).all()


def test_a_fake_of_a_task_that_waits_looks_like_one_and_holds_back_the_task_beside_it():
    def first_slot(action):
        return AgentPolicy(lambda seen: np.where(seen[:, 0], action, 2), Hiding())

    real = record(first_slot(1), ONE_TASK)
    nothing = ONE_TASK | {"tasks.arrival_probability": 0, "events": []}
    env = environment("single", nothing, interface=Hiding())
    fakes = played(env, lambda *_: np.full(11, 2 if env.window.start else FAKE), seed=1)
    np.testing.assert_allclose(-fakes.rewards.sum(), real.energy.sum())

    both = record(first_slot(FAKE + 9), ONE_TASK)
    assert (both.air["type"][:10] == 9).all() and (both.outcome[0] == Outcome.OFFLOAD).all()


def test_a_held_upload_leaves_as_soon_as_the_modem_sends_another():
    settings = ONE_TASK | {"devices.modem": MODEM, "devices.count": 3}
    settings["events"] = [{"at": "2 ms", "set": {"tasks.arrival_probability": 0}}]
    env = environment("single", settings, interface=Hiding(holds=[0.9]))
    env.reset(seed=1)
    for action in ([HOLD] * 3, [1, 2, HOLD], *[[2] * 3] * 8):
        env.step(np.array(action))
    assert env.window.upload_counts.sum(axis=1).tolist() == [2, 0, 0]


def test_a_graph_cannot_be_held_back():
    seen = played(environment("single", GRAPHS, interface=Hiding(["task_type"])), scattered, 1)
    is_graph, is_plain = seen.observations[..., -2:].astype(bool).transpose(2, 0, 1)
    can_hold = seen.masks[..., -1]
    assert is_graph.any() and not can_hold[is_graph].any() and can_hold[is_plain].any()


def test_the_leak_is_the_evidence_of_a_g_test():
    rng = np.random.default_rng(0)
    counts = np.array([rng.multinomial(200, rng.dirichlet(np.full(6, 0.5))) for _ in range(9)])
    bits = leaked_bits(counts[:, 1:].astype(np.int32), 200)
    np.testing.assert_allclose(bits, 200 * entropy(counts, counts.sum(0)[None], base=2, axis=1))
    g = chi2_contingency(counts, lambda_="log-likelihood").statistic
    assert bits.sum() == pytest.approx(g / 2 / np.log(2))
    assert not leaked_bits(np.tile(np.int32([3, 0, 7]), (4, 1)), 20).any()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("settings", [{}, HEAVY], ids=["one slot", "waiting"])
def test_each_step_pays_for_the_bits_that_its_slot_adds(form, settings):
    settings = settings | {"slots": 60, "seed": 1}
    free, paid = (
        played(environment(form, settings, interface=Hiding(), privacy_weight=w), scattered, 1)
        for w in (0, "2 mJ")
    )
    starts = starts_heard(record(AgentPolicy(scattered, Hiding()), settings).air)
    counts = np.dstack([starts, ~starts.any(axis=2)]).cumsum(axis=0)
    bits = entropy(counts, counts.sum(axis=1, keepdims=True), base=2, axis=2) * counts.sum(axis=2)
    np.testing.assert_allclose(paid.leak_bits, bits[-1])
    so_far = (free.rewards - paid.rewards).cumsum(axis=0) / 2e-3
    np.testing.assert_allclose(so_far, bits.sum(axis=1) if form == "single" else bits, atol=1e-9)


def test_the_examples_agent_leaks_less_for_a_weight_on_seeds_that_it_never_met():
    example = runpy.run_path(ROOT / "examples" / "learn_to_hide.py")
    agent = example["train"]("100 µJ", generations=4, population=15, slots=60)
    policies = ["greedy", AgentPolicy(agent, example["interface"]())]
    settings = {"policies": policies, "seed": example["UNSEEN_SEED"], "metrics": ["leak"]}
    results = run(settings | {"slots": 300, "replications": 3}, example["SCENARIO"])
    plain, hiding = results.summary.to_dict("records")
    assert hiding["leak_bits_high"] < plain["leak_bits_low"]
    assert hiding["miss_rate"] == pytest.approx(plain["miss_rate"], abs=0.01)


def test_devices_that_are_alike_leak_what_chance_gives_however_long_the_run():
    """G is then χ², with (devices − 1) × types degrees of freedom."""
    settings = {"policies": ["greedy"], "metrics": ["leak"], "devices.count": 200}
    alike = {"tasks.profiles.dirichlet": 1e9}
    short, long, distinct = (
        run(settings | more | {"slots": slots}).runs["leak_bits"].item()
        for slots, more in ((500, alike), (5000, alike), (5000, {}))
    )
    assert [short, long] == pytest.approx([199 * 10 / 200 / 2 / np.log(2)] * 2, rel=0.1)
    assert distinct > 100 * long
