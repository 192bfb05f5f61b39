"""Batteries, split tasks and the shared band, in the engine."""

import numpy as np
import pandas as pd
import pytest
from recording import FIELDS, picker, record

import mecsim
from engine.test_waiting import STEADY, always, log_of
from mecsim import Action, Decision, Outcome

ONE_SLOT = {"tasks.deadline": "1 ms"}  # computing takes 0.1 mJ


def spendthrift(windowed):
    class Spendthrift(mecsim.Policy):
        """Splits, fakes and signals at random."""

        def setup(self, context):
            self.rng, self.windowed = context.rng, windowed

        def decide(self, window):
            draws = np.moveaxis(self.rng.random((*window.shape, 3)), 2, 0)
            share = np.where(draws[0] < 0.5, 2 * draws[0], 1)
            uploads = np.isfinite(window.price_offload(window.deadline, share=share))
            stays = np.where(np.isfinite(window.local_energy), Action.LOCAL, Action.DROP)
            uploads &= draws[1] < 0.6
            timed = draws[2] < 0.3
            fakes = ~uploads & (timed | np.isfinite(window.price_fake(0)))
            return Decision(
                action=np.where(uploads, Action.OFFLOAD, stays),
                share=share,
                fake=np.where(fakes, 0, -1),
                fake_duration=np.where(timed, 2.5e-3, np.nan),
                signal_energy=1e-6,
            )

    return Spendthrift


@pytest.mark.parametrize("seed", range(12))
def test_energy_is_conserved_and_the_window_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    battery = {"capacity": pick(5e-4, 3e-3), "initial": pick(0, None), "max_draw": pick(None, 3e-4)}
    settings = {
        "seed": seed,
        "slots": 200,
        "devices.count": 5,
        "devices.battery": battery,
        "devices.harvest": {"power": pick(0.03, 0.2), "law": pick("uniform", "constant")},
        "devices.idle_power": pick(0, 0.01),
        "devices.circuit_power": pick(0, 0.02),
        "channel.mean_gain": "-118 dB",
        "channel.sharing": pick("none", "active"),
        "tasks.types": {"a": {"prepare_cycles": 1e5}, "b": {"download_size": 500}},
        "tasks.deadline": {"min": "0.5 ms", "max": pick("1 ms", "8 ms")},
        "edge": pick(None, {"cores": 1, "queue_margin": "0.1 ms", "discipline": "edf"}),
    }
    policy = spendthrift(windowed=bool(seed % 2))
    seen, other = (record(policy, settings | {"window": window}) for window in (None, 3))
    books = seen.results.devices
    spent = (seen.energy + seen.fake_energy).sum(
        axis=0
    ) + books.idle_energy_per_task_j * books.tasks
    np.testing.assert_allclose(
        books.battery_initial_j + books.harvested_j - books.spilt_j - spent,
        books.battery_final_j,
        atol=1e-12,
    )
    assert books.battery_final_j.between(0, battery["capacity"]).all()
    assert np.isin(seen.outcome[seen.starved], [Outcome.DROP, Outcome.LATE]).all()
    assert seen.row.starved_rate == pytest.approx(seen.starved.mean())
    assert seen.row.fake_rate > 0 and 0 < seen.row.offload_share < 1
    for name in (*FIELDS, "starved", "share"):
        np.testing.assert_array_equal(getattr(seen, name), getattr(other, name))
    for table in ("runs", "devices", "series"):
        ours, theirs = (getattr(result.results, table) for result in (seen, other))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-10, atol=0)


@pytest.mark.parametrize("windowed", [True, False])
def test_a_battery_pays_for_whole_tasks_until_it_is_flat(windowed):
    class Local(mecsim.Policy):
        def decide(self, window):
            return Decision(
                action=np.where(np.isfinite(window.local_energy), Action.LOCAL, Action.DROP)
            )

    Local.windowed = windowed
    settings = ONE_SLOT | {"devices.battery.capacity": "2.05 mJ", "slots": 100}
    seen = record(Local, settings | {"channel.mean_gain": "-200 dB"})
    assert (seen.outcome[:20] == Outcome.LOCAL).all() and (seen.outcome[20:] == Outcome.DROP).all()
    levels = np.maximum(2.05e-3 - 1e-4 * np.arange(100), 5e-5)
    expected = 0.8, 0.02, levels.mean()
    assert tuple(seen.row[["starved_rate", "lifetime_s", "battery_mean_j"]]) == pytest.approx(
        expected
    )
    np.testing.assert_allclose(seen.results.series["battery_mean_j"], levels)


def test_a_harvest_can_be_spent_from_the_next_slot_on():
    battery = {"devices.battery": {"capacity": 1, "initial": 0}}
    seen = record(
        "local", ONE_SLOT | battery | {"devices.harvest": {"power": 0.05, "law": "constant"}}
    )
    assert (seen.outcome[:7, 0] == Outcome.LOCAL).tolist() == [0, 0, 1, 0, 1, 0, 1]


def test_a_waiting_task_stalls_with_its_battery_and_keeps_what_it_spent():
    settings = log_of([0]) | {"tasks.deadline": "10 ms", "slots": 20}  # it needs 1 µJ
    row = record("local", settings | {"devices.battery.capacity": "0.35 uJ"}).row
    assert (row.late_rate, row.starved_rate, row.battery_final_j) == (1, 1, 0)
    assert row.energy_per_task_j == pytest.approx(0.35e-6)
    assert pd.isna(record("local", settings | {"devices.battery.capacity": "1 uJ"}).row.lifetime_s)


def test_prices_and_shortest_times_respect_the_level():
    seen = []

    class Watching(mecsim.Policy):
        def decide(self, window):
            shortest = window.shortest_local, window.shortest_offload
            energies = window.price_local(shortest[0]), window.price_offload(shortest[1])
            seen.append((window.battery, window.price_local(5e-4), *energies))
            return Decision(action=Action.DROP)

    battery = {"devices.battery": {"capacity": 1, "max_draw": "0.2 mJ"}, "slots": 1}
    record(Watching, ONE_SLOT | STEADY | battery | {"channel.mean_gain": "-120 dB"})
    assert [values[0, 0] for values in seen[0]] == pytest.approx([1, np.inf, 2e-4, 2e-4])


@pytest.mark.parametrize(("extra", "scale"), [({}, 1), ({"power": 4}, 2)])
def test_a_record_of_power_is_harvested_as_its_steps(extra, scale):
    solar = pd.DataFrame({"time": [0, 0.1005, 0.201], "power": [1, 3, 0]})
    settings = {"devices.battery": {"capacity": 9, "initial": 0}, "tasks.arrival_probability": 0}
    for harvest in ({"file": solar}, {"law": {"file": solar}}):
        row = record("local", settings | {"devices.harvest": harvest | extra}).row
        assert row.harvested_j == row.battery_final_j == pytest.approx(scale * 0.402)


def test_only_the_classes_that_have_a_battery_run_out():
    classes = {"plugged": {"count": 3}, "loose": {"count": 2, "battery": {"capacity": "1 mJ"}}}
    seen = record("local", ONE_SLOT | {"devices.classes": classes})
    assert seen.results.devices["starved_rate"].tolist() == pytest.approx([0] * 3 + [29 / 30] * 2)
    assert seen.row.lifetime_s == pytest.approx(0.01)
    assert seen.results.series["battery_mean_j"].max() <= 1e-3


def test_a_split_task_pays_for_both_parts_and_ends_with_the_later():
    seen = record(always(action=Action.OFFLOAD, share=0.25), ONE_SLOT | STEADY)
    np.testing.assert_allclose(seen.energy, 1e-4 * 0.75**3 + (2**0.25 - 1) * 1e-7)
    assert (seen.row.offload_rate, seen.row.offload_share) == (1, 0.25)
    assert (seen.air["bits"] == 250).all()
    with pytest.raises(mecsim.RunsFailed, match="cannot be split"):
        record(
            always(action=Action.OFFLOAD, share=0.5), {"tasks.types": {"t": {"divisible": False}}}
        )


def test_senders_divide_the_band_and_a_lone_one_has_it_all():
    settings = ONE_SLOT | {"tasks.arrival_probability": 0.2, "channel.mean_gain": "-112 dB"}
    seen, alone = (record("offload", settings | {"channel.sharing": s}) for s in ("active", "none"))
    sends = alone.outcome == Outcome.OFFLOAD
    senders = np.broadcast_to(sends.sum(axis=1, keepdims=True), sends.shape)[sends]
    power = (2.0**senders - 1) * 1e-13 / senders / seen.gain[sends]
    np.testing.assert_allclose(seen.energy[sends], np.minimum(power, 1) * 1e-3)
    np.testing.assert_array_equal(seen.outcome[sends] == Outcome.LATE, power > 1)
    np.testing.assert_allclose(seen.energy[sends][senders == 1], alone.energy[sends][senders == 1])
    assert (power > 1).any() and (senders == 1).any()


def test_a_policy_can_deal_the_band_out_but_not_more_than_there_is():
    settings = ONE_SLOT | STEADY | {"channel.sharing": "active", "devices.count": 3}
    seen = record(always(action=Action.OFFLOAD, band=[0.5, np.nan, np.nan]), settings)
    band = np.array([0.5, 0.25, 0.25])
    np.testing.assert_allclose(seen.energy[0], (2 ** (1 / band) - 1) * band * 1e-7)
    with pytest.raises(mecsim.RunsFailed, match=r"slot 0, device 2: .*add up to more than 1"):
        record(always(action=Action.OFFLOAD, band=0.4), settings)


@pytest.mark.parametrize("deadline", ["1 ms", "3 ms"])
def test_a_higher_priority_goes_first_even_at_the_same_instant(deadline):
    settings = {"devices.phase": "aligned", "edge": {"cores": 1, "queue_margin": "0.2 ms"}}
    settings |= {
        "tasks.deadline": deadline,
        "tasks.replay.file": log_of([0] * 11)["tasks.replay.file"].assign(user=range(11)),
    }
    seen = record(always(action=Action.OFFLOAD, priority=np.arange(11)), settings | STEADY)
    assert np.flatnonzero(seen.outcome == Outcome.OFFLOAD).tolist() == [8, 9, 10]


@pytest.mark.parametrize("sharing", ["none", "active"])
def test_an_upload_that_a_flat_battery_never_starts_is_starved(sharing):
    settings = {"tasks.deadline": "5 ms", "devices.battery": {"capacity": 1, "initial": 0}}
    row = record("offload", settings | {"channel.sharing": sharing}).row
    assert row.starved_rate == row.miss_rate == 1


@pytest.mark.parametrize("fields", [{}, {"duration": np.inf}, {"airtime": 1e-4}, {"share": 0.5}])
@pytest.mark.parametrize(("initial", "starved"), [(1, 0), (2e-6, 1)])
def test_a_drop_is_starved_only_if_no_option_could_be_paid_for(initial, starved, fields):
    battery = {"capacity": 1, "initial": initial, "max_draw": "1 uJ"}  # computing takes 3.4 µJ
    settings = {"tasks.deadline": "10 ms", "tasks.size": 1500, "channel.mean_gain": "-200 dB"}
    policy = always(action=Action.DROP, **fields)
    assert record(policy, settings | {"devices.battery": battery}).row.starved_rate == starved


def test_a_task_that_cannot_run_locally_cannot_be_split_even_with_a_delay():
    settings = {"tasks.types": {"t": {"local": False}}, "tasks.deadline": "10 ms"}
    with pytest.raises(mecsim.RunsFailed, match="no part of this task can be computed"):
        record(always(action=Action.OFFLOAD, share=0.5, delay=1), settings)
