"""What mecsim tells a newcomer whose scenario runs, but not as they meant it to."""

import warnings

import pytest

import mecsim

PHONES = {
    "slot": "50 ms",
    "slots": 400,
    "replications": 1,
    "metrics": [],
    "policies": ["greedy"],
    "devices": {"count": 4, "modem": {"preset": "lte-2012"}},
    "tasks": {"arrival_rate": 0.5, "size": "200 kbit", "deadline": "10 s"},
}


@pytest.mark.parametrize(
    ("changes", "uploads", "is_warned"),
    [
        ({}, False, True),
        ({"tasks.types": {"photo": {"local": False}}}, True, False),
        ({"policies": ["greedy", "offload"]}, True, False),
        ({"policies": ["local"]}, False, False),
        ({"devices.modem": None, "channel.mean_gain": "-150 dB"}, False, False),
    ],
)
def test_a_modem_that_never_wakes_is_pointed_out(changes, uploads, is_warned):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        runs = mecsim.run(mecsim.load(PHONES, changes)).runs
    assert (runs["offload_rate"] > 0).any() == uploads
    assert any("No modem ever woke" in str(warning.message) for warning in said) == is_warned


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(
    ("axes", "is_warned"),
    [
        ({"devices.modem": [None, {"preset": "lte-2012"}]}, True),
        ({"devices.modem": [None], "channel.mean_gain": ["-150 dB"]}, False),
        ({"tasks.arrival_rate": [1e-9]}, False),
    ],
)
def test_points_with_no_modem_or_no_task_say_nothing_of_one(
    recwarn, tmp_path, axes, is_warned, on_disk
):
    mecsim.sweep(PHONES, axes, 1, out=tmp_path / "out" if on_disk else None, plots=False)
    assert any("No modem ever woke" in str(warning.message) for warning in recwarn) == is_warned


@pytest.mark.parametrize(("settings", "tasks"), [([], 6), (["--set", "slots=3000"], 4)])
def test_validate_counts_the_tasks_of_a_log_and_not_its_slots(cli, tmp_path, settings, tasks):
    (tmp_path / "log.csv").write_text("user,time\nana,0\nbo,2\nana,600\n", encoding="utf-8")
    scenario = "replications: 2\npolicies: [greedy]\ntasks: {replay: {file: log.csv}}\n"
    (tmp_path / "log.yaml").write_text(scenario, encoding="utf-8")
    assert f"2 runs, with up to {tasks} tasks" in cli("validate", "log.yaml", *settings).out
