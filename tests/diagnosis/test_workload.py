import subprocess
import sys

import numpy as np
import pytest

from mecsim.diagnosis import cases
from mecsim.diagnosis.workload import Diagnosis
from mecsim.errors import InputError

OPERATIONS = ("power", "base_power", "product", "check", "hash_to_group", "pad", "lookup")
FREE = {f"{operation}_cycles": 0 for operation in OPERATIONS}


def measure(seed=0, **options):
    return Diagnosis(**options).measure(np.random.default_rng(seed))


def test_a_measurement_depends_on_the_generator_alone():
    assert measure(1) == measure(1)
    assert len({measure(seed).figures["accuracy"] for seed in range(5)}) > 1


def test_bits_are_the_messages_and_the_protocol_does_not_change_the_tree():
    private, plain = measure(), measure(protocol="plain")
    assert private.figures == plain.figures
    assert private.cost.local_cycles is None
    assert private.cost.upload_bits == 256
    assert private.cost.download_bits == 8 * (64 + private.figures["cells"])
    assert (plain.cost.upload_bits, plain.cost.download_bits) == (8, 8)


@pytest.mark.parametrize("reuse_key", [False, True])
def test_cycles_are_the_protocols_operation_counts(reuse_key):
    fresh, n = not reuse_key, measure().figures["cells"]
    expected = {
        "power": (1, 1 + fresh * n),
        "base_power": (1, fresh),
        "product": (2, 0),
        "check": (2, 1),
        "hash_to_group": (1, 0),
        "pad": (1, fresh * n),
        "lookup": (1, 1),
    }
    for operation, counts in expected.items():
        cost = measure(reuse_key=reuse_key, **FREE | {f"{operation}_cycles": 1}).cost
        assert (cost.prepare_cycles, cost.edge_cycles) == counts, operation


def test_accuracy_rises_with_epsilon():
    low, high = (
        np.mean([measure(s, epsilon=e, protocol="plain").figures["accuracy"] for s in range(20)])
        for e in (0.02, 2)
    )
    assert low < 0.75 < 0.88 < high


def test_accuracy_is_on_rows_that_the_tree_has_not_seen(tmp_path):
    labels = np.random.default_rng(0).integers(2, size=90)
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(labels)))
    options = {"labels": "y", "epsilon": 1e6, "specializations": 100, "protocol": "plain"}
    runs = [measure(seed, data=tmp_path / "t.csv", **options) for seed in range(8)]
    assert np.mean([run.figures["accuracy"] for run in runs]) < 0.7
    assert "x, y were read off the data" in runs[0].notes[-1]


def test_a_table_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    reads, read_table = [], cases.read_table
    monkeypatch.setattr(cases, "read_table", lambda *a, **k: reads.append(a) or read_table(*a, **k))
    for rows in (5, 6):
        (tmp_path / "t.csv").write_text("x,y\n" + "1,no\n2,yes\n" * rows)
        for epsilon in (1, 2, 3):
            measure(data=tmp_path / "t.csv", labels=["y"], epsilon=epsilon)
    assert len(reads) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"labels": "flu"}, "no data file"), ({"test_share": 0}, "none to test on")],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        measure(**options)


def test_importing_the_workload_leaves_heavy_libraries_alone():
    code = "import sys, mecsim.diagnosis.workload; print({'sklearn', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("import mecsim.cli", {"numpy", "pydantic"}),
        (
            "from mecsim.diagnosis import *; from mecsim.projection import *",
            {"mecsim.engine", "mecsim.experiment", "matplotlib", "simpy", "typer"},
        ),
    ],
)
def test_the_help_and_the_algorithms_import_only_what_they_need(imported, absent):
    code = f"import sys; {imported}; print({absent} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
