"""The link's rate has one home: change it there, and all else follows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import njit
from policies.test_exact_anonymity import Group
from recording import record

import mecsim
from mecsim.experiment.plugins.resolver import POLICY
from mecsim.model.radio import link_rate

SHARE = 0.6
# A weak link, so that the rate decides what is possible, with all that asks for its slope.
BASE = {
    "slots": 20,
    "replications": 1,
    "privacy": {"k": 2},
    "devices": {"count": 2, "circuit_power": 0.01},
    "channel": {"mean_gain": "-112 dB", "gain_steps": None},
    "tasks": {
        "types": {"a": {"prepare_cycles": 5e4}, "b": {"download_size": 200}},
        "deadline": "1 ms",
        "cycles_per_bit": 1900,
        "arrival_probability": 0.5,
        "latency_weight": 0.1,
    },
}
WAITING = {"tasks.deadline": "2 ms", "tasks.cycles_per_bit": 5000, "tasks.size": 1500}
NEEDS = {
    "joint": {"channel.sharing": "active"},
    "lodco": {"devices.battery.capacity": "17 mJ"},
    **dict.fromkeys(("opportunistic", "lyapunov", "unison", "metronome"), WAITING),
}
NEED_A_CITY = ("blur", "geofence")  # and send as greedy does
QUICK = {"grouping": "random"}  # the copy runs uncompiled
POLICIES = {name: {"use": name} for name in POLICY.built_in if name not in NEED_A_CITY} | {
    **{name: {"use": name, **QUICK} for name in ("pcosa", "cover", "unison")},
    "metronome": {"use": "metronome", "period": "2 ms", "good_slots": False, **QUICK},
    "padded": {"use": "cover", "hide_length": True, **QUICK},
    "lyapunov": {"use": "lyapunov", "price": 1e-4},
}


def energies(settings):
    """By policy, what each task and fake took."""
    runs = {n: record(p, NEEDS.get(n, {}) | settings, BASE) for n, p in POLICIES.items()}
    return {name: (seen.energy + seen.fake_energy).ravel().tolist() for name, seen in runs.items()}


def unison_is_exact(folder):
    group = Group("unison", 2)
    group.log = group.log.query("time < 0.02")
    group.scenario["policies"] = [{"use": "unison", "good_slots": False, **QUICK}]
    seen, order = group.view(folder), group.others[0]
    others = group.view(folder, owners=order), group.view(folder, places=order)
    return bool(group.row["offload_rate"][0] > 0) and all(np.array_equal(seen, o) for o in others)


@pytest.fixture(scope="module")
def swapped(tmp_path_factory):
    """What a copy of the package gives, whose one line makes a bit dearer."""
    folder = tmp_path_factory.mktemp("swapped")
    skipped = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(mecsim.__file__).parent, folder / "mecsim", ignore=skipped)
    home, line = copy / "model" / "radio" / "link_rate.py", "_NATS_FOR_A_BIT = math.log(2)"
    home.write_text(home.read_text("utf-8").replace(line, f"{line} / {SHARE}"), "utf-8")
    script = (
        "import json, pathlib, model.test_link_rate as t;"
        "print(json.dumps([t.energies({}), t.unison_is_exact(pathlib.Path.cwd())]))"
    )
    path = os.pathsep.join([str(folder), *sys.path])
    off = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": path}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=off, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_energies_follow_the_rate_and_unison_stays_exact(swapped):
    """A share of the rate is what that share of the band gives, under the same noise power."""
    slower, exact = swapped
    narrower = energies({"channel.bandwidth": SHARE * 1e6, "channel.noise_density": 1e-19 / SHARE})
    for name, usual in energies({}).items():
        assert slower[name] == pytest.approx(narrower[name], rel=1e-6), name
        assert (slower[name] == pytest.approx(usual, rel=1e-3)) == (name == "local"), name
    assert exact


def test_the_rate_is_shannons_and_the_others_are_its_inverse_and_slopes():
    snr, band, step = np.geomspace(1e-3, 1e4, 15), 2e6, 1e-6
    rate = link_rate.rate_at(snr, band)
    np.testing.assert_allclose(rate, band * np.log2(1 + snr))
    np.testing.assert_allclose(link_rate.snr_for(rate, band), snr)
    np.testing.assert_allclose(link_rate.snr_in_base_two(rate, band), snr)
    slope = (link_rate.snr_for(rate + step * band, band) - snr) / step
    np.testing.assert_allclose(link_rate.rate_at_slope(slope, band), rate, rtol=1e-3)
    assert link_rate.rate_at_slope(0.5, band) == 0

    @njit
    def in_a_loop(ratio):
        nats = link_rate.nats_at(ratio)
        saved = link_rate.saved_by_stretching(nats)[0]
        return link_rate.rate_at(ratio, band), saved, link_rate.efficient_nats(saved) / nats

    compiled, saved, recovered = np.transpose([in_a_loop(ratio) for ratio in snr])
    stretched = (1 + step) * link_rate.snr_for(rate / (1 + step), band)
    np.testing.assert_allclose(compiled, rate)
    np.testing.assert_allclose(saved, (snr - stretched) / step, rtol=1e-4)
    np.testing.assert_allclose(recovered, 1, rtol=1e-6)
