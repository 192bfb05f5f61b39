"""The projection commands, as a user types them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mecsim.projection import Setting, evaluate, fit_model, synthetic_data

DATA = synthetic_data(people=4, windows=15, features=8)


@pytest.fixture
def frame(cli):
    table = pd.DataFrame(DATA.features, columns=DATA.feature_names)
    table = table.assign(activity=DATA.intended, subject=DATA.sensitive)
    table.to_csv("data.csv", index=False)
    return table


def test_apply_matches_columns_by_name_and_copies_only_those_asked_for(cli, frame):
    fitted = cli("projection", "fit", "data.csv", "--method", "KP", "--out", "m.npz")
    assert "holds 360 rows of the data" in fitted.out
    shuffled = frame.iloc[:, ::-1].rename(columns=str.upper).assign(note="not a feature")
    shuffled.to_csv("new.csv", index=False, sep=";", decimal=",")
    cli("projection", "apply", "m.npz", "new.csv", "--keep", "activity", "--out", "y.csv")
    written = pd.read_csv("y.csv")
    assert list(written) == ["activity", "y1", "y2", "y3", "y4", "y5"]
    assert written.activity.tolist() == DATA.intended.tolist()
    expected = fit_model(DATA, Setting(method="kp")).transform(DATA.features)
    np.testing.assert_allclose(written.iloc[:, 1:], expected, rtol=1e-6)


def test_apply_refuses_a_wrong_number_of_features(cli, frame):
    cli("projection", "fit", "data.csv", "--out", "m.npz")
    frame.drop(columns="x3").to_csv("fewer.csv", index=False)
    np.savez("more.npz", X=np.c_[np.arange(360), DATA.features])
    for file, cause in [("fewer.csv", "The first is 'x3'"), ("more.npz", "9 features with no")]:
        result = cli("projection", "apply", "m.npz", file, "--out", "y.csv")
        assert (result.status, cause in result.err) == (2, True)
    assert not Path("y.csv").exists()


def test_evaluate_runs_each_distinct_setting_once_and_saves_it(cli, frame):
    lists = ["--method", "sp,kp,label", "--dimensions", "1, 3", "--gamma", "0.01,0.1"]
    result = cli("projection", "evaluate", "data.csv", *lists, "--out", "out")
    scores = pd.read_csv("out/scores.csv")
    assert scores.method.value_counts().to_dict() == {"kp": 4, "sp": 2, "label": 1}
    expected = evaluate(DATA, Setting(method="kp", dimensions=3, gamma=0.1)).privacy_index
    [index] = scores.query("gamma == 0.1 and dimensions == 3").privacy_index
    assert index == pytest.approx(expected)
    assert f"{expected:.3f}" in result.out
    assert max(map(len, result.out.splitlines())) <= 80
    assert "synthetic" not in result.out
    assert sorted(path.name for path in Path("out").glob("*.png")) == [
        "points.png",
        "privacy-index.png",
    ]


def test_synthetic_data_is_labelled_in_every_output(cli):
    assert "synthetic" in cli("projection", "evaluate", "--method", "label", "--out", "out").out
    assert pd.read_csv("out/scores.csv").synthetic.all()
    assert "synthetic" in cli("projection", "fit", "--out", "m.npz").out
    np.savez("rows.npz", X=synthetic_data().features[:3])
    assert "synthetic" in cli("projection", "apply", "m.npz", "rows.npz", "--out", "y.csv").out


def test_users_text_stays_text(cli, frame):
    names = {"walk": "=1+1", "run": r"$\broken{$", "sit": "[red]", "lie": "_hidden"}
    frame.replace(names).rename(columns={"activity": "[/b] $x^$"}).to_csv("odd.csv", index=False)
    options = ["odd.csv", "--intended", "[/b] $x^$", "--method", "label"]
    result = cli("projection", "evaluate", *options, "--out", "out")
    assert (result.status, "[/b] $x^$" in result.out) == (0, True)
    cli("projection", "fit", *options, "--out", "m.npz")
    cli("projection", "apply", "m.npz", "odd.csv", "--out", "y.csv")
    assert {"'=1+1", "[red]"} < set(pd.read_csv("y.csv").label)


def test_nothing_is_overwritten_unasked_and_an_input_never(cli, frame):
    Path("m.npz").write_text("mine")
    assert "--overwrite" in cli("projection", "fit", "data.csv", "--out", "m.npz").err
    assert Path("m.npz").read_text() == "mine"
    assert cli("projection", "fit", "data.csv", "--out", "m.npz", "--overwrite").status == 0
    result = cli("projection", "apply", "m.npz", "data.csv", "--out", "data.csv", "--overwrite")
    assert "is an input" in result.err
    assert list(pd.read_csv("data.csv")) == list(frame)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate --method conditonal", "Did you mean 'conditional'"),
        ("evaluate --split randon", "Did you mean 'random'"),
        ("evaluate --dimensions 0", "dimensions is 0"),
        ("evaluate --bits 33", "bits is 33"),
        ("evaluate --gamma nan", "gamma is nan"),
        ("evaluate --method pca --dimensions 97", "give only 96"),
        ("evaluate data.csv --out data.csv", "is a file"),
        ("evaluate dta.csv", "Did you mean 'data.csv'"),
        ("evaluate .", "no train/X_train.txt"),
        ("fit --bits 1,2 --out m.npz", "one value for each option"),
        ("fit --out .", "is a folder"),
        ("apply data.csv data.csv --out y.csv", "not a NumPy .npz archive"),
    ],
)
def test_bad_arguments_exit_2_with_the_cause(cli, frame, arguments, cause):
    result = cli("projection", *arguments.split())
    assert result.status == 2
    assert cause in result.err


def test_a_repeated_option_adds_to_the_list(cli, frame):
    repeated = cli("projection", "evaluate", "data.csv", "--method", "lda", "--method", "sp")
    assert repeated.out == cli("projection", "evaluate", "data.csv", "--method", "lda,sp").out
    assert "lda" in repeated.out


def test_a_table_with_no_header_gaps_and_categories_is_fitted_and_applied(cli, frame):
    odd = frame.assign(hand=np.resize(["left", "right"], 360), a=1, b=2).astype({"x1": object})
    odd.loc[2, "x1"] = "?"
    odd.to_csv("bare.csv", index=False, header=False)
    assert "--names" in cli("projection", "fit", "bare.csv", "--out", "m.npz").err
    table = ["bare.csv", "--names", ",".join(odd)]
    fitted = cli("projection", "fit", *table, "--ignore", "a,b", "--out", "m.npz")
    assert "359 rows, 10 features" in fitted.out
    cli("projection", "apply", "m.npz", *table, "--keep", "hand,subject", "--out", "y.csv")
    written = pd.read_csv("y.csv")
    assert written["hand"].tolist() == odd["hand"].tolist()
    assert written.index[written["y1"].isna()].tolist() == [2]


def test_a_lopsided_label_that_stays_hidden_shows_no_advantage(cli):
    rng = np.random.default_rng(0)
    activity, rare = np.arange(1200) % 2, np.arange(1200) % 14 < 2
    table = pd.DataFrame({"activity": activity, "subject": rare, "x": activity + rng.random(1200)})
    table.assign(leak=rare).astype({"leak": int}).to_csv("data.csv", index=False)
    cli("projection", "evaluate", "data.csv", "--method", "label,raw", "--out", "out")
    hidden, leaked = pd.read_csv("out/scores.csv").itertuples()
    assert hidden.privacy_index < 0.3
    assert (hidden.sensitive_advantage, leaked.sensitive_advantage) == (0, 1)


@pytest.mark.parametrize(
    "command",
    [
        "projection fit",
        "projection evaluate",
        "projection apply m.npz",
        "diagnosis train",
        "diagnosis evaluate",
    ],
)
def test_an_out_that_cannot_be_written_is_refused_before_any_reading(cli, command):
    result = cli(*command.split(), "absent.csv", "--out", f"{'x' * 300}/out")
    assert (result.status, "--out" in result.err, "absent" in result.err) == (2, True, False)
