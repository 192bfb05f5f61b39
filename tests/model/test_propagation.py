"""Path loss, sight and shadowing, against published losses and their laws."""

import importlib

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from covering import BARE, UNSHADOWED, coverage_of, in_db, nodes_at, to_every_node
from recording import run
from scipy import stats

import mecsim

# The losses that ns-3 tests TR 38.901 with: 5 GHz, at 10, 100, 1,000 and 5,000 m.
LOSSES = {
    ("uma", "los"): [72.938, 86.2362, 109.7252, 137.6794],
    ("uma", "nlos"): [82.5131, 106.1356, 144.7641, 172.0753],
    ("umi", "los"): [69.8591, 88.4122, 119.3114, 147.2696],
    ("umi", "nlos"): [76.7563, 107.9432, 143.1886, 167.8617],
}
AT_ORIGIN = {"nodes": nodes_at([(0, 0)])}


def ring(radius, count, seed=0):
    bearings = np.random.default_rng(seed).uniform(0, 2 * np.pi, count)
    return radius * np.column_stack([np.cos(bearings), np.sin(bearings)])


def shadows(settings, *place_sets):
    """In dB, as places × nodes."""
    shadowed, plain = coverage_of(settings), coverage_of(settings | UNSHADOWED)
    return [in_db(to_every_node(shadowed, at) / to_every_node(plain, at)) for at in place_sets]


@pytest.mark.parametrize(("model", "sight"), LOSSES)
def test_the_published_losses_in_a_city_and_with_none(model, sight):
    law = {"channel.propagation": {"use": model, "carrier": "5 GHz", "sight": sight}} | UNSHADOWED
    distances = [10, 100, 1000, 5000]
    places = np.outer(distances, [0.6, -0.8])
    in_city = coverage_of(law | AT_ORIGIN).mean_gains(places, 0, 0)
    classes = {f"at {metres}": {"count": 1, "distance": metres} for metres in distances}
    results = run(law | {"devices.classes": classes, "policies": ["local"]}, BARE)
    assert -in_db(in_city) == pytest.approx(LOSSES[model, sight], abs=0.01)
    assert list(-in_db(results.devices["mean_gain"])) == pytest.approx(
        LOSSES[model, sight], abs=0.01
    )
    assert not any("range" in text for text in results.warnings)


def test_the_quoted_losses_are_the_published_ones(real_data):
    rows = pd.read_csv(real_data / "3gpp" / "pathloss_vectors.csv").query("scenario != 'RMa'")
    by_case = rows.groupby(["scenario", "los"])["loss_db"].agg(list)
    assert {(m.lower(), "los" if s else "nlos"): v for (m, s), v in by_case.items()} == LOSSES


@pytest.mark.parametrize("seed", range(4))
def test_any_heights_and_carrier_give_the_tables_formulas(seed):
    rng, lg = np.random.default_rng(seed), np.log10
    f, h, mast = rng.uniform(0.5, 6), rng.uniform(1.5, 22.5) if seed else 1.5, rng.uniform(8, 40)
    d = np.geomspace(10, 50_000, 60)
    true, b = np.hypot(d, mast - h), 4 * (mast - 1) * (h - 1) * f / 0.3
    at_b = lg(b**2 + (mast - h) ** 2)
    los = {
        "uma": 28 + 20 * lg(f) + np.where(d <= b, 22 * lg(true), 40 * lg(true) - 9 * at_b),
        "umi": 32.4 + 20 * lg(f) + np.where(d <= b, 21 * lg(true), 40 * lg(true) - 9.5 * at_b),
    }
    nlos = {
        "uma": 13.54 + 39.08 * lg(true) + 20 * lg(f) - 0.6 * (h - 1.5),
        "umi": 22.4 + 35.3 * lg(true) + 21.3 * lg(f) - 0.3 * (h - 1.5),
    }
    for model, sight in LOSSES:
        law = {"channel.propagation": {"use": model, "carrier": f * 1e9, "sight": sight}}
        heights = {"devices.height": h, "channel.node_height": mast}
        gains = coverage_of(law | heights | AT_ORIGIN | UNSHADOWED).mean_gains(
            np.outer(d, [1, 0]), 0, 0
        )
        expected = los[model] if sight == "los" else np.maximum(los[model], nlos[model])
        assert -in_db(gains) == pytest.approx(expected, abs=1e-9)


def test_heights_of_classes_and_nodes_give_the_power_law_a_third_dimension():
    classes = {"low": {"count": 1}, "high": {"count": 1, "height": "12 m"}}
    city = {"area": {"width": 200, "height": 100}, "nodes": {"grid": [2, 1], 1: {"height": 40}}}
    heights = {"devices.classes": classes, "devices.height": 2, "channel.node_height": 10}
    gains = to_every_node(coverage_of(city | heights), np.array([[80, 50], [80, 50]]), [0, 1])
    assert gains == pytest.approx(
        1e-4 * np.hypot([30, 70], [[8, 38], [2, 28]]) ** -4, rel=1e-12, abs=0
    )


@pytest.mark.parametrize(
    ("model", "decay", "height"), [("uma", 63, 1.5), ("uma", 63, 22.5), ("umi", 36, 22.5)]
)
def test_the_chance_of_sight(model, decay, height):
    """Each of 400 nodes on one spot has a sight of its own."""
    city = {"nodes": nodes_at(np.zeros((400, 2))), "devices.height": height} | UNSHADOWED
    drawn = coverage_of(city | {"channel.propagation": model})
    clear = coverage_of(city | {"channel.propagation": {"use": model, "sight": "los"}})
    for d in (17, 60, 200, 400):
        chance = min(18 / d + np.exp(-d / decay) * (1 - 18 / d), 1)
        if model == "uma" and height > 13 and d > 18:
            chance *= 1 + ((height - 13) / 10) ** 1.5 * 1.25 * (d / 100) ** 3 * np.exp(-d / 150)
        if model == "umi" and d == 17:
            continue  # so near, both formulas give one loss
        seen = (to_every_node(drawn, ring(d, 50)) == to_every_node(clear, ring(d, 50))).mean(axis=0)
        assert abs(seen.mean() - chance) <= 4 * stats.sem(seen)


@pytest.mark.parametrize(
    ("settings", "sigma", "distance"),
    [
        ({"channel.shadowing": {"sigma": "8 dB", "distance": "50 m"}}, 8, 50),
        ({"channel.propagation": "uma", "channel.shadowing": {"sigma": 3, "distance": 5}}, 3, 5),
        ({"channel.propagation": {"use": "uma", "sight": "los"}}, 4, 37),
        ({"channel.propagation": {"use": "uma", "sight": "nlos"}}, 6, 50),
        ({"channel.propagation": {"use": "umi", "sight": "los"}}, 4, 10),
        ({"channel.propagation": {"use": "umi", "sight": "nlos"}}, 7.82, 13),
    ],
)
def test_the_shadowings_spread_and_correlation(settings, sigma, distance):
    places = np.random.default_rng(1).uniform(0, 20_000, (10_000, 2))
    lags = np.array([0.02, 0.1, 0.5, 1, 2, 5])
    others = [places + ring(lag * distance, len(places)) for lag in lags]
    here, *there = shadows(settings | {"nodes.grid": [2, 2]}, places, *others)
    assert here.std() == pytest.approx(sigma, rel=0.02)
    assert stats.kstest(here.ravel() / sigma, "norm").statistic < 0.01
    correlations = [np.corrcoef(here.ravel(), other.ravel())[0, 1] for other in there]
    assert correlations == pytest.approx(np.exp(-lags), abs=0.02)
    assert np.corrcoef(here.T) == pytest.approx(np.eye(4), abs=0.04)


def test_shadowing_and_sight_belong_to_the_place_and_change_with_the_seed():
    city = {"channel.propagation": "umi", "nodes.grid": [3, 3], "devices.count": 5}
    places = np.random.default_rng(2).uniform(0, 1000, (300, 2))
    first = to_every_node(coverage := coverage_of(city), places)
    assert (to_every_node(coverage, places[::-1], 4)[::-1] == first).all()
    assert (
        to_every_node(coverage_of(city | {"devices.count": 2}), places[:7], 1) == first[:7]
    ).all()
    assert (to_every_node(coverage_of(city | {"seed": 2}), places) != first).all()


def test_nodes_on_one_mast_share_their_shadowing():
    class Sectors(mecsim.Uma):
        masts = (0, 0, 2)

    city = {"channel.propagation": Sectors, "nodes": nodes_at(np.zeros((3, 2)))}
    gains = to_every_node(coverage_of(city), ring(100, 50))
    assert (gains[:, 0] == gains[:, 1]).all()
    assert (gains[:, 0] != gains[:, 2]).all()


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("calibration")


@pytest.mark.parametrize("model", ["uma", "umi"])
def test_the_calibration_example_comes_near_3gpps_curves(calibration, model):
    measured = calibration.measure(model)
    for name, within in (("Coupling gain", 2), ("Geometry", 1)):
        ours = np.percentile(measured[name], calibration.PERCENTILES)
        assert ours == pytest.approx(calibration.PUBLISHED[model, name], abs=within)


def test_the_quoted_percentiles_are_the_published_ones(calibration, real_data):
    table = pd.read_csv(real_data / "3gpp" / "calibration_R1-165974.csv", index_col=[0, 1, 2])
    metrics = {"Coupling gain": "coupling_gain_db", "Geometry": "geometry_sir_db"}
    for (model, name), quoted in calibration.PUBLISHED.items():
        row = table.loc[metrics[name], f"UM{model[-1]}", 6]
        assert [row[f"p{percentile}"] for percentile in calibration.PERCENTILES] == quoted
