import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mecsim.diagnosis import evaluate, read_cases, sample_cases, train
from mecsim.diagnosis.domains import around, read_domains
from mecsim.errors import InputError, MecsimWarning

pytestmark = pytest.mark.filterwarnings("ignore::mecsim.errors.MecsimWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
CLEAN = "temp,pain,flu\n38.6,head,yes\n36.5,none,no\n37.1,head,no\n39.4,none,yes\n"
ACUTE = ["temperature", "nausea", "lumbar", "pushing", "pain", "burning", "cystitis", "nephritis"]
DEFAULTS = {"epsilon": [1], "specializations": [4], "utility": ["maxfs"]}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, domains=None, **options):
        (tmp_path / "cases.csv").write_text(content, encoding="utf-8")
        if domains is not None:
            options["domains"] = tmp_path / "domains.yaml"
            options["domains"].write_text(domains, encoding="utf-8")
        return read_cases(tmp_path / "cases.csv", **{"labels": "flu"} | options)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("yes", "Yes", 1),
        CLEAN.replace("no\n", "NO.\n", 1),
        CLEAN.replace("head", "ｈｅａｄ", 1),
        "Ward 3\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("flu\n", "flu\n-,-,-\n"),
        CLEAN + "?,back,maybe\n45,,no\n",
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    ],
    ids=["case", "full stop", "full width", "European", "units row", "gaps", "row numbers"],
)
def test_untidy_tables_give_the_clean_cases(read, content):
    cases = read(content, encoding="utf-8")
    assert cases.index == read(CLEAN).index
    assert cases.symptoms.tolist() == [[38.6, 0], [36.5, 1], [37.1, 0], [39.4, 1]]
    assert cases.outcomes.tolist() == [1, 0, 0, 1]


def test_training_warns_of_all_that_reading_assumed(read):
    cases = read(CLEAN + "37,Head,no\n38,?,no\n", "flu: [no, yes]")
    with pytest.warns(MecsimWarning) as caught:
        model = train(cases)
    left_out, merged, read_off = (str(warning.message) for warning in caught)
    assert "1 of 6 rows were left out for a missing value in pain (the first on line 7)" in left_out
    assert "head = Head" in merged
    assert "temp, pain were read off the data" in read_off
    assert model.training.read_off_data == ("temp", "pain")


def test_listed_values_are_kept_apart_and_are_never_missing(read):
    content = "gene,flu\nAA,true\nAa,false\naa,TRUE\nNA,false\n"
    cases = read(content, "Gene: [AA, Aa, aa, NA]\nflu: [false, true]")
    assert cases.symptoms.ravel().tolist() == [0, 1, 2, 3]
    assert cases.outcomes.tolist() == [1, 0, 1, 0]
    assert not cases.caveats
    with pytest.raises(InputError, match="It may be AA or Aa or aa"):
        cases.index.locate({"gene": "aA"})


def test_numeric_codes_can_be_diagnoses(read):
    assert read("t,flu\n1,0\n2,1.0\n3,1\n").outcomes.tolist() == [0, 1, 1]


def test_a_column_of_names_is_kept_out_of_the_model(read):
    content = "name,t,flu\n" + "".join(f"patient {i},{i},{i % 2}\n" for i in range(20))
    with pytest.raises(InputError, match=r"'name' has 20 different values.*ignore"):
        read(content)
    assert [symptom.name for symptom in read(content, ignore="Name").index.symptoms] == ["t"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ()}, "option labels. The columns are: temp, pain, flu"),
        ({"labels": "flue"}, "Did you mean 'flu'"),
        ({"labels": ["flu", "FLU"]}, "twice"),
        ({"ignore": ["temp", "pain"]}, "no column is left"),
        ({"domains": "temp: {min: 35, max: 39}"}, "line 5, column 'temp': 39.4 is out of bounds"),
        ({"domains": "pain: [head, back]"}, "line 3, column 'pain': 'none' is not one of"),
        ({"domains": "tmp: {min: 35, max: 42}"}, "no column 'tmp'"),
        ({"domains": "flu: {min: 0, max: 1}"}, "'flu' needs a list"),
        ({"domains": "\ntemp: [35, 42, 35]"}, "line 2: 'temp' lists the value '35' twice"),
        ({"domains": "temp: {min: 42, max: 35}"}, "min below its max"),
        ({"domains": "temp: {min: 35, maks: 42}"}, "takes min, max"),
        ({"domains": "temp: {min: 0, max: 42, step: 1e-9}"}, "at most 10,000 parts"),
        ({"domains": "pain: head, none"}, "a list such as"),
        ({"domains": "pain: {some: [head], other: []}"}, "a list such as"),
        ({"domains": "- temp"}, "a line for each column"),
    ],
)
def test_bad_options_and_domains_are_named(read, options, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, **options)


def test_a_diagnosis_needs_two_values(read):
    with pytest.raises(InputError, match="two or more values, but has: no"):
        read(CLEAN.replace("yes", "no"))


def test_the_grid_holds_the_numbers_that_people_type():
    (grid,) = read_domains({"t": {"min": 35, "max": 42}})
    assert grid.cuts == tuple(tenths / 10 for tenths in range(351, 420))


def test_bounds_read_off_the_data_enclose_it_at_any_scale():
    rng = np.random.default_rng(0)
    for ends in np.sort(rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-30, 30, (300, 1))):
        grid = around("x", *ends)
        assert grid.low < ends[0] < ends[1] < grid.high
        assert 40 <= len(grid) <= 102
    for constant in (0, 5, -0.3):
        assert around("x", constant, constant).encode(constant) == constant


def test_a_split_shares_no_row():
    training, test = sample_cases().split(np.random.default_rng(0), 0.2)
    assert (len(training), len(test)) == (455, 114)
    assert len(np.unique(np.vstack([training.symptoms, test.symptoms]), axis=0)) == 569


def test_a_setting_past_the_cap_is_blank_and_the_others_stand():
    with pytest.warns(MecsimWarning, match="past the cap of 8"):
        scores = evaluate(
            sample_cases(), **DEFAULTS | {"specializations": [2, 9]}, max_cells=8, repeats=3
        )
    assert scores["accuracy"].isna().tolist() == [False, True, False, False]


def test_a_settings_score_does_not_depend_on_the_other_settings():
    alone = evaluate(sample_cases(), **DEFAULTS, repeats=3)
    among = evaluate(sample_cases(), **DEFAULTS | {"epsilon": [0.1, 1]}, repeats=3)
    assert alone.equals(among[1:].reset_index(drop=True))


def test_acute_inflammations_as_published(real_data):
    cases = read_cases(real_data / "acute" / "diagnosis.data", names=ACUTE, labels=ACUTE[-2:])
    assert np.bincount(cases.outcomes).tolist() == [30, 40, 31, 19]
    assert (cases.symptoms[:, 0].min(), cases.symptoms[:, 0].max()) == (35.5, 41.5)
    private, non_private, majority = evaluate(cases, **DEFAULTS)["accuracy"]
    assert non_private > private >= 0.85 > 0.4 > majority


@pytest.mark.parametrize("domains", [None, EXAMPLES / "domains/adult.yaml"])
def test_adult_as_published(real_data, domains):
    names = [column.name for column in read_domains(EXAMPLES / "domains/adult.yaml")]
    folder = real_data / "adult"
    cases = read_cases(folder / "adult.data", names=names, labels="income", domains=domains)
    test = read_cases(folder / "adult.test", names=names, like=cases.index)
    # adult.names gives these for the rows with no unknown value.
    assert (len(cases), len(test)) == (30162, 15060)
    assert np.r_[cases.outcomes, test.outcomes].mean() == pytest.approx(0.2478, abs=5e-5)
    assert np.mean([train(cases, seed=seed).accuracy(test) for seed in range(30)]) >= 0.80


def test_a_column_of_record_numbers_is_pointed_out(read):
    cases = read("patient_id,temp,flu\n7,38.6,yes\n3,36.5,no\n")
    assert cases.caveats[0].startswith("'patient_id' is used as a symptom")
    assert not any("looks like an id" in caveat for caveat in read(CLEAN).caveats)


@pytest.mark.parametrize("gap", ["<NA>", "#NULL!", ".", "NULL", "#VALUE!", "NaT"])
def test_a_missing_diagnosis_is_no_third_one(read, gap):
    cases = read(f"{CLEAN}37,head,{gap}\n")
    assert cases.index == read(CLEAN).index
    assert f"holds '{gap}'" in cases.caveats[0]


def test_a_frame_gives_the_cases_of_its_file(read):
    frame = pd.read_csv(io.StringIO(CLEAN + "37,,no\n"))
    cases, clean = read_cases(frame, labels="flu"), read(CLEAN)
    assert cases.index == clean.index
    assert np.array_equal(cases.symptoms, clean.symptoms)


def test_a_table_with_no_header_is_told_of_names(read):
    with pytest.raises(InputError, match="--names"):
        read(CLEAN.partition("\n")[2])
