"""What plug-ins see of places, and a policy's choice of a device's node."""

import numpy as np
import pandas as pd
import pytest
from recording import run

import mecsim
from mecsim import Action, Controls, Decision

SLOTS, STEP, COUNT = 60, 7, 5
SITES = np.array([[25.0, 25], [75, 25], [125, 25]])
TOWN = {
    "slots": SLOTS,
    "replications": 1,
    "metrics": [],
    "policies": ["greedy"],
    "privacy": {"k": 1},
    "area": {"width": 150, "height": 50},
    "nodes": {"grid": [3, 1]},
    "handover": {"step": "7 ms"},
    "devices": {"count": COUNT},
    "channel": {"fading": "none"},
}
MOVING = {"devices.mobility": {"use": "waypoint", "speed": 900}}


def observed(settings, *names, lists=False):
    """Some fields of the outcomes."""
    seen = []

    class Recorder(mecsim.Metric):
        takes_lists = lists

        def observe(self, outcomes):
            seen.append([getattr(outcomes, name) for name in names])

        def result(self):
            return {}

    run(settings | {"metrics": [Recorder]}, TOWN)
    return map(np.concatenate, zip(*seen, strict=True))


def policy_of(style, decide, **attributes):
    flags = {"windowed": style != "one slot", "takes_lists": style in ("list", "controls")}
    return type("Own", (mecsim.Policy,), {"decide": decide, **flags, **attributes})


def asking(wishes, style, **attributes):
    """A policy that gives `wishes`, of slots × devices, and no `attach` where all are NaN."""

    def decide(self, window):
        own = wishes[window.start : window.stop]
        if np.isnan(own).all():
            return Decision(action=Action.DROP)
        if style != "controls":
            return Decision(action=Action.DROP, attach=wishes[window.slot, window.device])
        slot, device = np.nonzero(~np.isnan(own))
        controls = Controls(slot=window.start + slot, device=device, attach=own[slot, device])
        return Decision(action=Action.DROP, controls=controls)

    return policy_of(style, decide, **attributes)


def random_wishes(seed):
    rng = np.random.default_rng(seed)
    shape = SLOTS, COUNT
    wishes = np.where(rng.random(shape) < 0.08, rng.integers(-1, 3, shape), np.nan)
    wishes[: 2 * STEP] = np.nan
    return wishes


def assert_obeyed(wishes, settings):
    nodes, places, gains = observed(settings, "node", "position", "gain")
    distances = np.linalg.norm(places[:, :, None] - SITES, axis=3).clip(1)
    asked = pd.DataFrame(wishes).ffill().shift(1).fillna(-1).to_numpy(int)
    in_force = asked[np.arange(SLOTS) // STEP * STEP]
    expected = np.where(in_force < 0, distances.argmin(axis=2), in_force)
    assert (expected != distances.argmin(axis=2)).any()
    np.testing.assert_array_equal(nodes, expected)
    own = np.take_along_axis(distances, expected[..., None], axis=2)[..., 0]
    np.testing.assert_allclose(gains, 1e-4 * own**-4)


@pytest.mark.parametrize("window", [None, 1, 5])
@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("style", ["one slot", "grid", "list", "controls"])
def test_a_device_uses_the_node_asked_for_from_the_next_step(style, moves, window):
    wishes = random_wishes(len(style))
    settings = {"policies": [asking(wishes, style, attaches=True)], "window": window}
    settings["tasks.arrival_probability"] = 0.1 if style == "controls" else 1
    assert_obeyed(wishes, settings | (MOVING if moves else {}))


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("style", ["one slot", "grid", "list"])
def test_a_policy_that_attaches_at_once_need_not_declare_it(style, moves):
    wishes = random_wishes(0)
    wishes[0, 0] = 1
    assert_obeyed(wishes, {"policies": [asking(wishes, style)]} | (MOVING if moves else {}))


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("style", ["one slot", "grid", "list"])
def test_a_policy_that_attaches_later_need_not_either(style, moves):
    wishes = random_wishes(0)
    results = [
        run(
            {"policies": [asking(wishes, style, attaches=flag)]} | (MOVING if moves else {}), TOWN
        ).nodes
        for flag in (False, True)
    ]
    pd.testing.assert_frame_equal(*results)


@pytest.mark.parametrize("window", [1, STEP])
def test_an_answer_follows_a_device_whose_attaching_was_not_declared(window):
    def decide(self, window):
        attach = (window.node + 1) % 3 if window.start == 2 * STEP - 1 else None
        return Decision(action=Action.OFFLOAD, duration=1e-3, attach=attach)

    settings = {"window": window, "edge": {"cores": 99, "frequency": "0.1 GHz"}}
    settings |= {"backhaul.latency": "2 ms", "tasks.deadline": "30 ms"}
    declared, undeclared = (
        run(settings | {"policies": [policy_of("one slot", decide, attaches=flag)]}, TOWN).devices
        for flag in (True, False)
    )
    assert declared["offload_rate"].min() > 0.5
    pd.testing.assert_frame_equal(declared, undeclared)


def test_a_policy_that_keeps_denying_that_it_attaches_is_told():
    policy = asking(
        random_wishes(0), "grid", setup=lambda self, _: setattr(self, "attaches", False)
    )
    with pytest.raises(mecsim.PluginError, match="Set attaches = True"):
        run({"policies": [policy]}, TOWN)


def test_a_change_that_is_asked_for_is_a_handover():
    wishes = np.full((SLOTS, COUNT), np.nan)
    wishes[0], wishes[20] = 0, 2
    settings = {"policies": [asking(wishes, "grid")], "handover.interruption": "2 ms"}
    settings["devices.positions.file"] = pd.DataFrame({"x": [9] * COUNT, "y": 9})
    (gains,) = observed(settings, "gain")
    assert np.flatnonzero(gains[:, 0] == 0).tolist() == [21, 22]
    assert run(settings, TOWN).runs["handover_rate"][0] == pytest.approx(1 / 0.06)


@pytest.mark.parametrize(
    ("node", "settings", "message"),
    [
        (3, {}, "slot 0, device 0: there is no node 3 to attach to. The nodes are 0 to 2"),
        (-2, {}, "there is no node -2"),
        (0.5, {}, "there is no node 0.5"),
        (np.inf, {}, "there is no node inf"),
        (3, {"cloud": {}}, "node 3 is the cloud, which has no radio.*Decision.node"),
        (1, {"nodes": None, "area": None}, "The only one is 0: set nodes"),
    ],
    ids=str,
)
def test_a_node_that_does_not_exist_is_refused(node, settings, message):
    with pytest.raises(mecsim.PluginError, match=message):
        run(settings | {"policies": [asking(np.full((SLOTS, COUNT), node), "grid")]}, TOWN)


class Accelerating(mecsim.Mobility):
    def setup(self, terrain):
        self.homes = terrain.homes

    def positions(self, time):
        return self.homes + np.array([9000, -300]) * time**2


@pytest.mark.parametrize("window", [None, 4])
@pytest.mark.parametrize("style", ["one slot", "grid", "list"])
def test_policies_and_metrics_see_positions_and_velocities(style, window):
    seen = []

    def decide(self, window):
        cells = window.slot[..., None], window.device[..., None], window.position, window.velocity
        seen.append(np.concatenate(cells, axis=-1).reshape(-1, 6))
        return Decision(action=Action.DROP)

    settings = {"devices.mobility": Accelerating, "tasks.arrival_probability": 0.4}
    settings |= {"policies": [policy_of(style, decide)], "window": window}
    slot, device, place = observed(settings, "slot", "device", "position", lists=True)
    homes = run({}, TOWN).devices[["x_m", "y_m"]].to_numpy()
    seen, push = np.vstack(seen), np.array([9000, -300])
    for slots, devices, places in ((slot, device, place), (*seen.T[:2], seen[:, 2:4])):
        time = (slots // STEP * 0.007)[:, None]
        np.testing.assert_allclose(places, homes[devices.astype(int)] + push * time**2)
    np.testing.assert_allclose(seen[:, 4:], push * (2 * time - 0.007).clip(0))


def test_a_context_follows_the_devices_to_their_new_nodes():
    seen = []

    def decide(self, window):
        seen.append((self.context.at(window.links), window.mean_gain[0]))
        return Decision(action=Action.DROP, attach=1)

    own = policy_of("grid", decide, setup=lambda self, context: setattr(self, "context", context))
    run({"policies": [own], "nodes.1.frequency": "7 GHz", "channel.sharing": "equal"}, TOWN)
    context, mean_gain = seen[-1]
    assert context.node.tolist() == [1] * COUNT
    np.testing.assert_array_equal(context.mean_gain, mean_gain)
    np.testing.assert_allclose(context.seconds_per_edge_cycle, 1 / 7e9)
    np.testing.assert_allclose(context.bandwidth, 1e6 / COUNT)


PLACES = pd.DataFrame({"x": [3.0, 40, 77, 90, 140], "y": 8.0})


@pytest.mark.parametrize(
    ("settings", "has_homes"),
    [
        ({"nodes": None, "area": None}, False),
        (MOVING, False),
        (MOVING | {"devices.positions.file": PLACES}, True),
        ({"devices.mobility": "commute", "devices.positions.file": PLACES}, True),
        ({"devices.positions.file": PLACES}, True),
    ],
    ids=["no city", "waypoint", "waypoint from positions", "commute", "still"],
)
def test_homes_are_none_where_there_are_none(settings, has_homes):
    seen = []
    own = policy_of(
        "grid",
        lambda self, window: Decision(action=Action.DROP),
        setup=lambda self, context: seen.append(context.homes),
    )
    run(settings | {"policies": [own]}, TOWN)
    np.testing.assert_array_equal(seen[0], PLACES.to_numpy() if has_homes else None)
