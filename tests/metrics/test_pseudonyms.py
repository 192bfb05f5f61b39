"""Pseudonyms that change: which upload gets which, and that nothing else shows."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from recording import random_settings, run
from scipy import stats

import mecsim
from mecsim.engine.watching.cipher import Cipher
from mecsim.engine.watching.renames import Renames
from mecsim.model.cells import Cells
from mecsim.policies import Greedy

SIZES = {"a": 900, "b": 1300, "c": 400}
# An urgent upload often interrupts a patient one, and one often starts as another ends.
INTERLEAVED = {
    "tasks.types": {
        name: {"size": size, "deadline": deadline, "local": False}
        for (name, size), deadline in zip(SIZES.items(), ("14 ms", "6.5 ms", "1.5 ms"), strict=True)
    },
    "tasks.arrival_probability": 0.4,
    "channel.fading": "none",
}
COLUMNS = ("slot", "pseudonym", "type", "length", "bits", "first", "node")


def listen(settings, policy="greedy", *, lists=True):
    """What an observer is shown, with the true device, and what one that sees through is shown."""
    masked, unmasked = [], []

    class Listener(mecsim.Observer):
        honours_pseudonyms, takes_lists = True, lists

        def setup(self, knowledge):
            self.truth = knowledge.truth
            masked.clear()

        def observe(self, uploads):
            heard = pd.DataFrame({name: getattr(uploads, name).ravel() for name in COLUMNS})
            heard["column"] = np.indices(uploads.type.shape)[-1].ravel()
            heard = heard[heard["type"] >= 0]
            masked.append(heard.assign(device=self.truth.devices(heard["pseudonym"])))

        def result(self):
            return {}

    class Cheat(mecsim.Observer):
        takes_lists = True

        def setup(self, knowledge):
            unmasked.clear()

        def observe(self, uploads):
            unmasked.append(pd.DataFrame({name: getattr(uploads, name) for name in COLUMNS}))

        def result(self):
            return {}

    results = run(settings | {"policies": [policy], "metrics": [Listener, Cheat]})
    frames = (pd.concat(parts, ignore_index=True) for parts in (masked, unmasked))
    return SimpleNamespace(heard=next(frames), air=next(frames), results=results)


def test_each_upload_keeps_a_pseudonym_of_its_own_however_they_interleave():
    seen = listen(INTERLEAVED | {"privacy.pseudonym_life": "upload"})
    assert seen.heard.duplicated(["slot", "device"]).mean() > 0.1
    uploads = seen.heard.groupby("pseudonym")
    assert (uploads["slot"].agg(np.ptp) >= uploads.size()).any()  # some were interrupted
    assert (uploads["first"].sum() == 1).all() and uploads["first"].first().all()
    assert (uploads["type"].nunique() == 1).all()
    ended = uploads["slot"].min() < 300 - 14
    sizes = np.array(list(SIZES.values()))[uploads["type"].first()[ended]]
    assert uploads["bits"].sum()[ended].to_numpy() == pytest.approx(sizes)


@pytest.mark.parametrize(("life", "warmup"), [(20, 0), (7.5, 0), (20, 33)])
def test_all_change_at_the_multiples_and_an_upload_keeps_its_first(life, warmup):
    settings = {"privacy.pseudonym_life": f"{life} ms", "warmup": f"{warmup} ms"}
    timed = listen(INTERLEAVED | settings).heard
    single = listen(INTERLEAVED | settings | {"privacy.pseudonym_life": "upload"}).heard
    began = single["slot"].where(single["first"]).groupby(single["pseudonym"]).transform("min")
    single["period"] = ((began + warmup) // life).fillna(-1)
    timed["period"] = (
        ((timed["slot"].where(timed["first"]) + warmup) // life)
        .groupby(timed["pseudonym"])
        .transform("min")
    )
    assert timed.groupby(["device", "period"])["pseudonym"].nunique().max() == 1
    assert ((timed["slot"] + warmup) // life > timed["period"]).any()
    found, expected = (
        frame.query("slot >= 40").groupby(["slot", "device", "period"])["bits"].sum()
        for frame in (timed, single)
    )
    pd.testing.assert_series_equal(found, expected)


@pytest.mark.parametrize("seed", range(4))
def test_the_pseudonyms_share_out_the_air_whatever_the_block(seed):
    life = ["upload", "9 ms"][seed % 2]
    settings = random_settings(seed) | {"privacy.pseudonym_life": life}
    settings |= {"tasks.deadline": "4 ms"} if seed > 1 else {}
    seen = listen(settings, "pcosa")
    added = seen.heard.groupby(["slot", "device"])[["length", "bits"]].sum()
    assert added.index.tolist() == list(zip(seen.air["slot"], seen.air["pseudonym"], strict=True))
    assert added.to_numpy() == pytest.approx(seen.air[["length", "bits"]].to_numpy())
    stepped = listen(settings | {"window": 7}, "pcosa", lists=False).heard
    pd.testing.assert_frame_equal(stepped.drop(columns="column"), seen.heard.drop(columns="column"))


def test_neither_a_number_nor_a_place_in_the_list_or_the_grid_tells_anything():
    settings = {"privacy.pseudonym_life": "3 ms", "slots": 900}
    heard = listen(settings, lists=False).heard
    assert (heard.groupby("slot")["pseudonym"].diff().dropna() > 0).all()
    firsts = heard.drop_duplicates("pseudonym")
    for telling in (firsts["column"], firsts["pseudonym"] // 2**60, firsts["pseudonym"] % 11):
        assert stats.chi2_contingency(pd.crosstab(firsts["device"], telling)).pvalue > 1e-3
    assert stats.spearmanr(firsts["slot"], firsts["pseudonym"]).pvalue > 1e-3
    assert not set(listen(settings | {"seed": 2}).heard["pseudonym"]) & set(heard["pseudonym"])


def test_the_cipher_can_be_undone():
    rng = np.random.default_rng(0)
    numbers = np.append(rng.integers(2**63, size=1000), [0, 2**63 - 1])
    hidden = (cipher := Cipher(rng)).hide(numbers)
    assert hidden.min() >= 0 and (cipher.reveal(hidden) == numbers).all()


class Renaming(Greedy):
    """Renames device d in each slot that is d modulo 25."""

    windowed = True

    def decide(self, window):
        decision = super().decide(window)
        decision.rename = (window.start + np.arange(len(window.type)))[:, None] % 25 == np.arange(
            11
        )
        return decision


class Declared(Renaming):
    renames = True


@pytest.mark.parametrize(
    ("policy", "life", "warmup"), [(Declared, None, 0), (Declared, 40, 30), (Renaming, None, 0)]
)
def test_a_policy_renames_one_device_from_that_slot_on(policy, life, warmup):
    settings = {"privacy.pseudonym_life": life and life / 1000, "warmup": warmup / 1000}
    starts = listen(INTERLEAVED | settings | {"window": 16}, policy).heard.query("first")
    slot = starts["slot"] + warmup
    lives = starts.groupby(["device", (slot - starts["device"]) // 25, slot // (life or 1e9)])
    assert (lives["pseudonym"].nunique() == 1).all()
    assert starts["pseudonym"].nunique() == lives.ngroups > 100


def test_old_renames_are_forgotten_and_the_needed_ones_are_not():
    rng, renames = np.random.default_rng(1), Renames(5)
    renamed = rng.random((400, 5)) < 0.3
    latest = np.maximum.accumulate(renamed * np.arange(400)[:, None])
    for start in range(0, 400, 10):
        slots, devices = np.nonzero(renamed[start : start + 10])
        renames.add(Cells(range(start, start + 10), 5, slots + start, devices))
        renames.forget_before(oldest := max(start - 7, 0))
        asked = np.indices((start + 10 - oldest, 5)).reshape(2, -1)
        found = renames.latest(asked[0] + oldest, asked[1])
        assert found.tolist() == latest[oldest : start + 10].ravel().tolist()
    assert len(renames._known) < renamed.sum() / 5


@pytest.mark.parametrize("life", [None, "upload", "10 ms"])
@pytest.mark.parametrize("settings", [INTERLEAVED, {}], ids=["queued", "one slot"])
def test_a_routing_sees_the_observers_pseudonyms(life, settings):
    requests = []

    class Noting(mecsim.Routing):
        sends_to = "attached"

        def route(self, request, loads):
            _, attached, kind, _, bits, _, _ = request
            requests.append((request.pseudonym, kind, bits))
            return attached

    city = {"nodes": {"grid": [2, 2]}, "area": {"width": 60, "height": 60}, "routing": Noting}
    heard = listen(settings | city | {"privacy.pseudonym_life": life, "window": 9}).heard
    routed = pd.DataFrame(requests, columns=["pseudonym", "type", "bits"]).groupby("pseudonym")
    sent = heard.groupby("pseudonym")
    over = sent["slot"].min().index[sent["slot"].min() < 270]
    found, expected = routed["bits"].sum()[over].to_numpy(), sent["bits"].sum()[over].to_numpy()
    assert found == pytest.approx(expected, rel=1e-9 if life else 0.1)


def test_an_observer_that_does_not_say_that_it_honours_them_is_warned_of():
    class Heir(mecsim.metrics.Linking):
        def observe(self, uploads):
            super().observe(uploads)

    class Renamed(mecsim.metrics.Linking):
        pass

    scenario = {"slots": 400, "replications": 1, "policies": ["greedy"], "metrics": [Heir, Renamed]}
    steady = mecsim.run(scenario).runs.iloc[0]
    with pytest.warns(mecsim.MecsimWarning, match="Heir sees through") as caught:
        row = mecsim.run(scenario | {"privacy": {"pseudonym_life": "upload"}}).runs.iloc[0]
    assert len(caught) == 1
    assert row["reid_linking"] == steady["reid_linking"] > 0.9 > 0.2 > row["Renamed.reid_linking"]


def test_a_policy_can_replace_the_life_and_a_sweep_can_vary_it(tmp_path):
    own = {"use": "greedy", "label": "own", "pseudonym_life": "upload"}
    settings = {"policies": ["greedy", own], "metrics": ["frequency"]}
    settings["sweep"] = {"privacy.pseudonym_life": ["upload", "10 ms", "1 s"]}
    scenario = mecsim.load({"slots": 300, "replications": 1}, settings)
    scores = mecsim.sweep(scenario, jobs=1, out=tmp_path, plots=False).runs.groupby("policy")[
        "reid_frequency"
    ]
    varied, fixed = (scores.get_group(name).tolist() for name in ("greedy", "own"))
    assert varied[0] < varied[1] < varied[2] and fixed == [varied[0]] * 3
    again = mecsim.sweep(mecsim.load(tmp_path / "scenario.yaml"), jobs=1).runs
    assert again.query("policy == 'greedy'")["reid_frequency"].tolist() == varied


@pytest.mark.parametrize("word", ["uploads", "never"])
def test_a_wrong_word_for_a_life_is_told_the_right_ones(word):
    with pytest.raises(mecsim.InputError, match=r"pseudonym_life.*neither a time.*'upload'"):
        mecsim.load({"privacy": {"pseudonym_life": word}})
