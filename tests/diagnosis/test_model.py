import csv
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from mecsim.diagnosis import Model, query, read_cases, sample_cases, train
from mecsim.diagnosis.attributes import Categorical, Numeric
from mecsim.diagnosis.index import Index, pack
from mecsim.diagnosis.model import Training
from mecsim.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "diagnosis-v1"

PAPER = Index(
    (
        Numeric("temperature", 35.5, 41.5, (38.2,)),
        Categorical.of("urination", ["yes", "no"]),
        Categorical.of("nausea", ["yes", "no"]),
    ),
    (Categorical.of("cystitis", ["no", "yes"]), Categorical.of("nephritis", ["no", "yes"])),
)
PATIENT = {"temperature": 37, "urination": "no", "nausea": "yes"}


def model_of(index, answers):
    counts = np.eye(index.outcomes, dtype=int)[answers]
    return Model(index, counts, Training(1, "maxfs", (0.5,), 0.5, True, ()))


@pytest.fixture(scope="module")
def patients():
    domains = EXAMPLES / "domains/flu.yaml"
    labels = ["flu", "pneumonia"]
    return read_cases(EXAMPLES / "patients.csv", labels=labels, domains=domains)


def test_the_papers_index_examples():
    assert PAPER.locate(PATIENT) == 2
    assert PAPER.locate({"temperature": 40, "urination": "yes", "nausea": "yes"}) == 1
    assert PAPER.diagnosis(1) == {"cystitis": "yes", "nephritis": "no"}
    assert PAPER.diagnosis(2) == {"cystitis": "no", "nephritis": "yes"}


@pytest.mark.parametrize(("value", "cell"), [(35.5, 2), (38.2, 2), ("38,21", 3), (41.5, 3)])
def test_a_cut_belongs_to_the_interval_below(value, cell):
    assert PAPER.locate(PATIENT | {"temperature": value}) == cell


def test_mixed_radix_leaves_no_gaps():
    sizes = (3, 1, 5, 2)
    attributes = [Categorical.of(f"a{n}", list("abcde")[:n]) for n in sizes]
    rows = np.array(list(product(*map(range, sizes))))
    assert (
        pack(attributes, rows).tolist() == np.ravel_multi_index(rows.T, sizes, order="F").tolist()
    )


def test_a_query_may_be_typed_loosely():
    assert PAPER.locate({"Nausea ": "YES", "TEMPERATURE": " 37,0", "urination": "No."}) == 2


@pytest.mark.parametrize(
    ("symptoms", "message"),
    [
        ({"temperature": 37, "nausea": "no"}, r"missing symptom: urination \(yes, no\)"),
        (PATIENT | {"nausia": "no"}, "unknown symptom 'nausia'. Did you mean 'nausea'"),
        (PATIENT | {"NAUSEA": "no"}, "'nausea' is given twice"),
        (PATIENT | {"nausea": "often"}, "nausea: 'often' is not one of its values"),
        (PATIENT | {"temperature": 98.6}, "temperature: 98.6 is out of bounds.*35.5 to 41.5"),
        (PATIENT | {"temperature": float("nan")}, "temperature: 'nan' is not a finite"),
        (PATIENT | {"temperature": True}, "temperature: 'True' is not a number"),
    ],
)
def test_a_bad_query_names_the_symptom(symptoms, message):
    with pytest.raises(InputError, match=message):
        query(model_of(PAPER, [0] * 8), symptoms)


@pytest.mark.parametrize("options", [{}, {"reuse_key": True}, {"protocol": "plain"}])
def test_every_cell_fetched_equals_the_plain_lookup(options):
    answers = [3, 1, 0, 2, 2, 0, 1, 3]
    model = model_of(PAPER, answers)
    for cell, values in enumerate(product(["yes", "no"], ["yes", "no"], [36, 40])):
        symptoms = dict(zip(["nausea", "urination", "temperature"], values, strict=True))
        answer = query(model, symptoms, **options)
        assert answer.cell == cell
        assert answer.diagnosis == model.lookup(symptoms) == PAPER.diagnosis(answers[cell])


@pytest.mark.parametrize(("protocol", "sizes"), [("ot", (32, 64 + 600)), ("plain", (2, 2))])
def test_indices_and_answers_can_be_wider_than_a_byte(protocol, sizes):
    names = [f"v{i}" for i in range(300)]
    index = Index((Categorical.of("s", names),), (Categorical.of("d", names),))
    answer = query(model_of(index, range(300)), {"s": "v299"}, protocol=protocol)
    assert answer.diagnosis == {"d": "v299"}
    assert (answer.upload_bytes, answer.download_bytes) == sizes


@pytest.mark.parametrize("utility", ["maxfs", "infogain"])
@pytest.mark.parametrize("specializations", [0, 3, 8])
def test_with_no_noise_the_counts_are_those_of_querying_each_row(
    patients, utility, specializations
):
    model = train(patients, epsilon=1e9, specializations=specializations, utility=utility, seed=0)
    expected, right = np.zeros_like(model.counts), []
    with (EXAMPLES / "patients.csv").open() as file:
        for row in csv.DictReader(file):
            truth = {name: row.pop(name) for name in ("flu", "pneumonia")}
            outcome = (truth["flu"] == "yes") + 2 * (truth["pneumonia"] == "yes")
            expected[model.index.locate(row), outcome] += 1
            right.append(model.lookup(row) == truth)
    assert model.counts.tolist() == expected.tolist()
    assert model.accuracy(patients) == np.mean(right)


def test_a_taxonomy_is_refined_one_level_at_a_time(tmp_path):
    (tmp_path / "t.csv").write_text("s,d\na,no\nb,yes\nc,no\nd,yes\n")
    domains = {"s": {"all": [{"abc": [{"ab": ["a", "b"]}, "c"]}, "d"]}, "d": ["no", "yes"]}
    cases = read_cases(tmp_path / "t.csv", labels="d", domains=domains)
    levels = [train(cases, specializations=h).index.symptoms[0].groups for h in range(5)]
    names = [" ".join(group.name for group in level) for level in levels]
    assert names == ["all", "abc d", "ab c d", "a b c d", "a b c d"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"specializations": 40}, r"has [\d,]+ cells, past the cap of 100,000"),
        ({"max_cells": 3}, "past the cap of 3"),
        ({"epsilon": 0}, "epsilon"),
        ({"epsilon": float("nan")}, "epsilon"),
        ({"specializations": 2.5}, "specializations"),
        ({"utility": "gini"}, "unknown utility 'gini'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train(sample_cases(), seed=0, **options)


def test_the_printed_tree_merges_only_what_is_equal():
    symptoms = Numeric("t", 0, 9, (2, 4, 6)), Categorical.of("c", ["x", "y", "z"])
    index = Index(symptoms, (Categorical.of("ill", ["no", "yes"]),))
    assert str(model_of(index, [0, 1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0])).splitlines() == [
        "├─ t ≤ 2 → ill: no",
        "├─ 2 < t ≤ 6",
        "│  ├─ c = x | z → ill: yes",
        "│  └─ c = y → ill: no",
        "└─ t > 6 → ill: no",
    ]
    assert str(model_of(index, [1] * 12)) == "every patient → ill: yes"


def test_accuracy_refuses_cases_that_are_numbered_differently(patients):
    index = replace(patients.index, diagnoses=patients.index.diagnoses[::-1])
    with pytest.raises(InputError, match="like=model"):
        train(patients).accuracy(replace(patients, index=index))


def test_a_model_survives_saving_and_is_not_overwritten(patients, tmp_path):
    model, path = train(patients), tmp_path / "model.json"
    model.save(path)
    with pytest.raises(InputError, match="exists already"):
        train(patients).save(path)
    loaded = Model.load(path)
    assert (loaded.index, loaded.training) == (model.index, model.training)
    assert loaded.counts.tolist() == model.counts.tolist()


def test_a_version_1_model_gives_the_answers_it_always_gave():
    """Never regenerate this fixture: it stands for the models that users have saved."""
    model = Model.load(VERSION_1 / "model.json")
    with (VERSION_1 / "answers.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == model.index.cells
    for row in rows:
        cell, truth = int(row.pop("cell")), {name: row.pop(name) for name in ("flu", "pneumonia")}
        answer = query(model, row)
        assert (answer.cell, answer.diagnosis) == (cell, truth)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(format_version=2, index=None), "format version 2.*Upgrade"),
        (lambda d: d.update(format="other"), "not a diagnosis model"),
        (lambda d: d.pop("index"), "index: Field required"),
        (lambda d: d["counts"].pop(), "the index needs"),
        (lambda d: d["counts"][0].append(1), "the index needs"),
        (lambda d: d["counts"][0].insert(0, 10**30), "counts.0.0"),
        (lambda d: d["index"]["symptoms"][0].update(high=0), "rising order"),
        (lambda d: d["index"]["diagnoses"][0].update(groups=[]), "empty list"),
        (lambda d: d["training"].update(count_budget=0), "budget"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, damage, message):
    document = json.loads((VERSION_1 / "model.json").read_text())
    damage(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "model.json")
