"""Reading data, and saving models."""

import json
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mecsim.errors import InputError, MecsimWarning
from mecsim.projection import Dataset, Setting, fit_model, load_model, read_data, synthetic_data
from mecsim.projection.setting import METHODS

DATA = synthetic_data(people=3, windows=8, features=7)
FRAME = pd.DataFrame(DATA.features, columns=DATA.feature_names).assign(
    activity=DATA.intended, subject=DATA.sensitive
)
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "projection-v1"


def read_back(frame, folder, **options):
    frame.to_csv(folder / "data.csv", index=False)
    return read_data(folder / "data.csv", **options)


def with_cell(column, value):
    frame = FRAME.astype(object)
    frame.loc[3, column] = value
    return frame


def write_har(folder, arrays, rows):
    """Lay rows out as UCI publishes them: padded exponents, CRLF, numbered names."""
    for part, is_test in [("train", False), ("test", True)]:
        (folder / part).mkdir(parents=True)
        chosen = rows[arrays["is_test"][rows] == is_test]
        for key, form in [("X", "%16.8e"), ("y", "%d"), ("subject", "%d")]:
            path = folder / part / f"{key}_{part}.txt"
            np.savetxt(path, arrays[key][chosen], form, delimiter="", newline="\r\n")
    for file, key in [("features", "feature_names"), ("activity_labels", "activity_names")]:
        lines = (f"{number} {name}\n" for number, name in enumerate(arrays[key], start=1))
        (folder / f"{file}.txt").write_text("".join(lines))


@pytest.fixture
def tiny_har(tmp_path):
    arrays = {
        "X": DATA.features[:, :3],
        "y": np.arange(144) % 2 + 1,
        "subject": DATA.sensitive,
        "is_test": np.arange(144) >= 100,
        "feature_names": ["energy()-1,8", "energy()-1,8", "angle(X,mean)"],
        "activity_names": ["WALKING", "LAYING"],
    }
    write_har(tmp_path / "UCI HAR Dataset", arrays, np.arange(144))
    return tmp_path / "UCI HAR Dataset"


def test_the_har_folder_or_its_parent_is_read(tiny_har):
    for folder in (tiny_har, tiny_har.parent):
        data = read_data(folder)
        np.testing.assert_allclose(data.features, DATA.features[:, :3], rtol=1e-8)
        assert data.feature_names == ("energy()-1,8", "energy()-1,8.1", "angle(X,mean)")
        assert data.intended[:2].tolist() == ["WALKING", "LAYING"]
        assert np.array_equal(data.sensitive, DATA.sensitive)


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("test/y_test.txt", "1\n2\n", "X has 44 rows, y 2"),
        ("test/X_test.txt", "1 2 3\n1 2\n", "X_test.txt: the number of columns changed"),
        ("test/X_test.txt", "1 2\n" * 44, "different numbers of features"),
        ("train/X_train.txt", "", "X_train.txt.*no data"),
        ("features.txt", "1 a\n", "3 features, but 1 feature names"),
    ],
)
def test_a_broken_har_folder_is_named(tiny_har, file, text, cause):
    (tiny_har / file).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_data(tiny_har)


def test_real_har_reads_the_same_as_a_folder_and_as_an_archive(real_data, tmp_path):
    path, rows = real_data / "har" / "har.npz", np.arange(0, 10299, 20)
    write_har(tmp_path, dict(np.load(path)), rows)
    folder, archive = read_data(tmp_path), read_data(path, intended="activity").take(rows)
    assert np.array_equal(folder.features.astype(np.float32), archive.features)
    assert np.array_equal(folder.intended, archive.intended)
    assert np.array_equal(folder.sensitive, archive.sensitive)
    assert folder.feature_names == archive.feature_names


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"encoding": "utf-16"}])
def test_a_table_with_a_row_index_gives_the_same_data(tmp_path, style):
    FRAME.rename(columns={"subject": "Subject"}).to_csv(tmp_path / "data.csv", **style)
    data = read_data(tmp_path / "data.csv")
    assert np.array_equal(data.features, DATA.features)
    assert np.array_equal(data.codes(), DATA.codes())


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (with_cell("x2", "1..2"), {}, "line 5, column 'x2': '1..2' is not a number"),
        (with_cell("x2", 1e39), {}, "Row 4, feature 2 is 1e\\+39"),
        (FRAME.assign(subject="?"), {}, "the column 'subject' is empty"),
        (FRAME.assign(activity="sit"), {}, "only one class, 'sit', of the label 'activity'"),
        (FRAME.assign(mass="5 kg"), {}, "'5 kg' is not a number.\n.*option ignore"),
        (FRAME[["activity", "subject"]], {}, "no features"),
        (FRAME[["activity", "subject"]].assign(x=1), {}, "Every feature is constant"),
        (FRAME.rename(columns={"activity": "y"}), {}, "no 'activity' to use as the intended"),
        (FRAME, {"sensitive": "subjet"}, "Did you mean 'subject'"),
        (FRAME, {"sensitive": "Activity"}, "cannot be both"),
        (FRAME, {"ignore": ["x11"]}, "no column 'x11' to ignore"),
    ],
)
def test_a_table_that_cannot_work_names_the_cause(tmp_path, frame, options, cause):
    with pytest.raises(InputError, match=cause):
        read_back(frame, tmp_path, **options)


@pytest.mark.parametrize(
    ("column", "gap"), [("x2", "?"), ("x2", ""), ("activity", "<NA>"), ("subject", "NA")]
)
def test_a_row_with_a_gap_is_left_out_and_said_to_be(tmp_path, column, gap):
    with pytest.warns(MecsimWarning, match=f"1 of 144 rows were left out.*{column}.*line 5"):
        data = read_back(with_cell(column, gap), tmp_path)
    assert np.array_equal(data.features, np.delete(DATA.features, 3, axis=0))
    assert np.array_equal(data.codes(), np.delete(DATA.codes(), 3, axis=1))


def test_a_frame_is_read_as_its_file_is():
    data = read_data(FRAME.assign(a=1, b=2), ignore="a,b")
    assert np.array_equal(data.features, DATA.features)
    assert np.array_equal(data.codes(), DATA.codes())


def test_a_name_that_holds_a_comma_can_be_ignored(tiny_har):
    assert len(read_data(tiny_har, ignore=["angle(X,mean)"]).feature_names) == 2


def test_categories_become_features_of_0_or_1():
    frame = FRAME.assign(hand=np.resize(["right", "left", "a=b"], 144))
    with pytest.warns(MecsimWarning, match="each category of hand became"):
        data = read_data(frame)
    expected = pd.get_dummies(frame.drop(columns=["activity", "subject"]), prefix_sep="=")
    assert data.feature_names == tuple(expected)
    assert np.array_equal(data.features, expected.astype(float))
    model = fit_model(data, Setting(method="raw"))
    with pytest.warns(MecsimWarning, match="'both' is new"):
        sent = model.transform(frame[:2].assign(hand=["LEFT", "both"]))
    assert sent[:, -3:].tolist() == [[0, 1, 0], [0, 0, 0]]


def test_a_clock_is_warned_of_and_can_be_ignored(tmp_path):
    timed = FRAME.assign(time=np.arange(144) * 1.28)
    with pytest.warns(MecsimWarning, match="'time' rises in every row"):
        read_back(timed, tmp_path)
    assert read_back(timed, tmp_path, ignore=["Time"]).feature_names == DATA.feature_names


def test_a_column_of_remarks_is_left_out(tmp_path):
    with pytest.warns(MecsimWarning, match="'Remarks' holds no numbers"):
        data = read_back(FRAME.assign(Remarks="checked"), tmp_path)
    assert np.array_equal(data.features, DATA.features)


@pytest.mark.parametrize(
    ("column", "typed"),
    [("activity", "WALK"), ("activity", "walk."), ("activity", "ｗａｌｋ"), ("subject", "1.0")],
)
def test_a_label_typed_another_way_is_the_same_class(tmp_path, column, typed):
    with pytest.warns(MecsimWarning, match=f"'{typed}' is taken to be"):
        data = read_back(with_cell(column, typed), tmp_path, encoding="utf-8")
    assert np.array_equal(data.codes(), DATA.codes())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": np.where(DATA.features == DATA.features[2, 1], np.nan, 1)}, "Row 3, feature 2 is m"),
        ({"X": np.zeros((144, 2, 3))}, "rows × columns"),
        ({"y": DATA.intended.astype(object)}, "holds Python objects"),
        ({"y": DATA.intended[1:]}, "'y' has 143 values for 144 rows"),
        ({"subject": np.where(DATA.sensitive == 2, np.nan, DATA.sensitive)}, "Row 49 is missing"),
    ],
)
def test_an_archive_that_cannot_work_names_the_cause(tmp_path, changes, cause):
    arrays = {"X": DATA.features, "y": DATA.intended, "subject": DATA.sensitive}
    np.savez(tmp_path / "data.npz", **arrays | changes)
    with pytest.raises(InputError, match=cause):
        read_data(tmp_path / "data.npz")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bits", [None, 3])
def test_a_saved_model_sends_a_message_that_decodes_to_its_output(tmp_path, method, bits):
    fitted = fit_model(DATA, Setting(method=method, bits=bits))
    fitted.save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    uploads = model.transform(DATA.features)
    assert np.array_equal(uploads, fitted.transform(DATA.features))
    for row in (0, 77):
        words = model.encode(DATA.features[row]).astype(int).reshape(model.dimensions, -1)
        decoded = np.array([int("".join(map(str, word)), 2) for word in words])
        if method != "label" and bits:
            decoded = model.bounds[0] + (decoded + 0.5) * np.ptp(model.bounds, axis=0) / 8
        elif method != "label":
            decoded = [struct.unpack(">f", int(word).to_bytes(4))[0] for word in decoded]
        np.testing.assert_allclose(decoded, uploads[row], rtol=1e-6)


def test_a_model_matches_a_frames_columns_by_name_and_counts_an_arrays():
    data = Dataset(features=FRAME[["x3", "x1"]], intended=FRAME.activity, sensitive=FRAME.subject)
    model = fit_model(data, Setting())
    assert np.array_equal(model.transform(FRAME), model.transform(DATA.features[:, [2, 0]]))
    with pytest.raises(InputError, match="needs a column 'x3'"):
        model.transform(FRAME.drop(columns="x3"))
    with pytest.raises(InputError, match="takes 2 features, not 7"):
        model.transform(DATA.features)


def test_the_label_of_two_classes_is_sent_in_one_bit():
    x = np.linspace(-1, 1, 40)
    data = Dataset(features=x[:, None], intended=x > 0, sensitive=np.arange(40) % 2)
    model = fit_model(data, Setting(method="label"))
    assert [model.encode([value]).tolist() for value in (-1, 1)] == [[False], [True]]


@pytest.mark.parametrize("name", ["raw", "sp", "kp", "conditional", "pca", "label"])
def test_models_of_format_1_give_what_they_gave_when_saved(name):
    """These files must never be regenerated: they stand for the models that users hold."""
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    model = load_model(VERSION_1 / f"{name}.npz")
    rows, uploads = expected["rows"], expected[name]
    np.testing.assert_allclose(model.transform(rows), uploads["values"], rtol=1e-6)
    assert "".join(map(str, model.encode(rows[0]).astype(int))) == uploads["first_message"]


@pytest.mark.parametrize(
    ("header", "arrays", "cause"),
    [
        ({"format_version": 2}, {}, "format version 2.*Upgrade"),
        ({"format": "other"}, {}, "not a model"),
        ({"bits": 4}, {}, "damaged"),
        ({"gamma": "wide"}, {}, "damaged"),
        ({}, {"weights": np.zeros(3)}, "damaged"),
        ({}, {"scale": np.full(4, np.nan)}, "damaged"),
        ({}, {"weights": np.array([print])}, "Python objects"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, header, arrays, cause):
    saved = dict(np.load(VERSION_1 / "kp.npz"))
    saved["header"] = json.dumps(json.loads(str(saved["header"])) | header)
    np.savez(tmp_path / "model.npz", **saved | arrays)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "model.npz")


def test_a_model_cut_short_is_refused_and_none_is_overwritten_unasked(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes((VERSION_1 / "kp.npz").read_bytes()[:500])
    with pytest.raises(InputError, match="exists"):
        load_model(VERSION_1 / "sp.npz").save(path)
    with pytest.raises(InputError, match="cut short"):
        load_model(path)
