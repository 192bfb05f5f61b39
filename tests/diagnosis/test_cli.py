import csv
import subprocess
import sys
from pathlib import Path

import pytest

from mecsim.diagnosis import Model

EXAMPLES = Path(__file__).parents[2] / "examples"
TABLE = EXAMPLES / "patients.csv"
PATIENTS = (TABLE, "--labels", "flu, pneumonia", "--domains", EXAMPLES / "domains/flu.yaml")
SAVED = Path(__file__).parents[1] / "fixtures" / "diagnosis-v1" / "model.json"


def test_train_then_query(cli):
    trained = cli("diagnosis", "train", *PATIENTS, "--epsilon", 100)
    assert (trained.status, trained.err) == (0, "")
    assert max(map(len, trained.out.splitlines())) <= 80
    assert not Model.load("model.json").training.seeded
    symptoms = ("Temperature=39,5", "age=70", "cough=No", "pain=head")
    answer = cli("diagnosis", "query", "model.json", *symptoms)
    assert answer.out.startswith("flu: yes\npneumonia: no\n")
    assert answer.out.splitlines()[-3].split()[:2] == ["client", "32"]


def test_train_needs_no_data_and_warns_of_a_seed(cli):
    trained = cli("diagnosis", "train", "--seed", 987654321, "--specializations", 10)
    assert "569 cases" in trained.out
    assert "simulations only" in trained.err
    assert "987654321" not in Path("model.json").read_text()
    assert "prints the whole tree" in trained.out
    assert str(Model.load("model.json")) in cli("diagnosis", "show", "model.json").out


def test_nothing_is_overwritten_unasked_and_an_input_never(cli):
    Path("model.json").write_text("mine")
    assert cli("diagnosis", "train").status == 2
    assert cli("diagnosis", "train", "model.json", "--overwrite").status == 2
    assert cli("diagnosis", "evaluate", "--out", "model.json", "--overwrite").status == 2
    assert Path("model.json").read_text() == "mine"
    assert cli("diagnosis", "train", "--overwrite").status == 0


def test_users_text_stays_text(cli):
    rows = "[b]x,$视频$\n=1+1,<b>\n" * 20
    Path("$a$.csv").write_text(f'age>=50,"ill, badly"\n{rows}', encoding="utf-8")
    source = ("$a$.csv", "--labels", '"ill, badly"', "--encoding", "utf-8")
    assert "= [b]x → ill, badly: $视频$" in cli("diagnosis", "train", *source, "--epsilon", 99).out
    assert "ill, badly: <b>" in cli("diagnosis", "query", "model.json", "age>=50==1+1").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("query", SAVED, "cough"), "NAME=VALUE"),
        (("query", SAVED, "cough=no", "cough=yes"), "given twice"),
        (("query", SAVED, "cough=no"), "missing symptoms: temperature"),
        (("query", SAVED, "--protocol", "tls"), "unknown protocol"),
        (("query", TABLE), "not a diagnosis model"),
        (("show", "nowhere.json"), "no such file"),
        (("train", TABLE), "option labels"),
        (("train", "--specializations", 60), "past the cap"),
        (("evaluate", "--specializations", "2,x"), "--specializations takes whole numbers"),
        (("evaluate", "--epsilon", "1,-1"), "epsilon must be"),
        (("evaluate", "--test", TABLE, "--test-share", 0.5), "not both"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, arguments, message):
    result = cli("diagnosis", *arguments)
    assert result.status == 2
    assert message in result.err
    assert not list(Path().iterdir())


def test_evaluate_prints_and_saves_every_setting(cli):
    lists = ("--epsilon", "0.1,1", "--specializations", 2, "--specializations", 3)
    options = ("--test", TABLE, "--repeats", 2, "--out", "scores")
    result = cli("diagnosis", "evaluate", *PATIENTS, *lists, *options)
    with Path("scores/accuracy.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["method"] for row in rows] == ["private"] * 8 + ["non-private", "majority"]
    assert all(f"{100 * float(row['accuracy']):.1f}" in result.out for row in rows)
    assert float(rows[-1]["accuracy"]) == TABLE.read_text().count(",no,no\n") / 600
    assert Path("scores/accuracy.png").read_bytes().startswith(b"\x89PNG")


def test_the_example_patients_are_what_their_script_prints():
    script = [sys.executable, EXAMPLES / "make_patients.py"]
    assert subprocess.check_output(script, text=True) == TABLE.read_text()
