"""Profile files as users save them."""

import csv
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import record

import mecsim
from mecsim.inputs.datasets.usage import read_usage
from mecsim.inputs.schema.profiles import Profiles

USERS, TYPES = ["007", "NA", "Zoë"], ["maps", "视频"]
PROFILES = [[0.25, 0.75], [1, 0], [0.5, 0.5]]
LOG = "user,task,count\n007,视频,3\n007,maps,1\nNA,maps,2\nZoë,maps,1.5\nZoë,视频,1.5\n"
MATRIX = "user,视频,maps\n007,3,1\nNA,0,2\nZoë,1.5,1.5\n"
WAYS = {
    "clean": lambda text: text.encode(),
    "byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "header case": lambda text: text.replace("user", " USER ").replace("task", "Task").encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n").encode(),
    "title": lambda text: f"Usage, by user, 2026\n\n{text}".encode(),
    "separate accents": lambda text: text.replace("ë", "e\u0308").encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "usage.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return record("greedy", {"tasks.profiles": {"file": path, **settings}}, {"slots": 5})

    return read


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("text", [LOG, MATRIX], ids=["log", "matrix"])
def test_a_file_reads_the_same_however_it_is_saved(read, text, way):
    seen = read(WAYS[way](text))
    assert list(seen.results.devices["user"]) == USERS
    assert list(seen.context.type_names) == TYPES
    np.testing.assert_array_equal(seen.context.profiles, PROFILES)


def test_columns_can_be_mapped_or_absent(read):
    log = "when,who,app\n1,a,x\n2,a,y\n3,a,y\n4,a,y\n5,b,x\n"
    mapped = read(log, columns={"user": "who", "task": "app"})
    np.testing.assert_array_equal(mapped.context.profiles, PROFILES[:2])
    for matrix in ("x,y\n1,3\n2,0\n1,1\n", ",x,y\n0,1,3\n1,2,0\n2,1,1\n"):
        np.testing.assert_array_equal(read(matrix).context.profiles, PROFILES)


def test_large_counts_are_not_taken_for_ids(read):
    rows = np.random.default_rng(0).permutation(1000)[:60].reshape(20, 3) + 1
    seen = read("android,grid,paid\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    np.testing.assert_allclose(seen.context.profiles, rows / rows.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "log", ["user,task,visits\na,x,9\na,y,1\n", "user,task,Counts\na,x,9\na,x,1\n"]
)
def test_counts_under_another_name_are_not_ignored_in_silence(tmp_path, log):
    (path := tmp_path / "log.csv").write_text(log)
    with pytest.warns(mecsim.MecsimWarning, match="name it in tasks.profiles.columns.count"):
        mecsim.run({"tasks": {"profiles": {"file": path}}, "policies": ["greedy"], "slots": 1})


def test_users_that_differ_only_in_case_stay_apart_with_a_warning(tmp_path):
    (path := tmp_path / "log.csv").write_text("user,task\nZoe,x\nZOE,y\n")
    with pytest.warns(mecsim.MecsimWarning, match="line 3.*read as two users"):
        results = mecsim.run({"tasks": {"profiles": {"file": path}}, "policies": ["greedy"]})
    assert set(results.devices["user"]) == {"Zoe", "ZOE"}


def test_a_legacy_encoding_is_never_guessed_in_silence(tmp_path, read):
    assert (
        list(read(LOG.replace("ë", "e").encode("gbk"), encoding="gbk").context.type_names) == TYPES
    )
    (tmp_path / "old.csv").write_bytes("user,task\nZoë,café\n".encode("cp1252"))
    scenario = {"tasks": {"profiles": {"file": tmp_path / "old.csv"}}, "policies": ["greedy"]}
    with pytest.warns(mecsim.MecsimWarning, match="Windows-1252"):
        assert mecsim.run(scenario | {"slots": 2}).types["type"][0] == "café"


@pytest.mark.parametrize("name", ["Raë", "Énergie", "话浪弓典", "57 ℃, 11 µm", "−0.68"])
def test_short_utf8_is_not_taken_for_another_encoding(read, name):
    assert read(f'user,task\nu1,"{name}"\n').context.type_names == (name,)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("user,task\na,News\nb,news\n", "line 3.*letter case"),
        ("user,task\na,x\n,y\n", "line 3.*empty"),
        ("user,task,count\na,x,-1\n", "line 2.*between 0"),
        ("user,task,count\na,x,n/a\n", "line 2.*missing"),
        ("user,task,count\na,x,0\nb,x,0\n", "no user has any task"),
        ("user,app\na,1\na,2\n", "tasks.profiles.columns"),
        ("user,x,y,Total\na,1,2,3\n", "column 'Total'"),
        ("subject,x,y\n1,1,2\n2,3,1\n3,0,1\n", "may hold users or a task type"),
        ("user,id,x\na,101,1\nb,102,3\n", "column 'id', which starts with '101'"),
        ("No.,user,x\n1,a,1\n2,b,3\n", "column 'No.'"),
        ("row,user,x\n" + "".join(f"{n},u{n},2\n" for n in range(10)), "column 'row'"),
        ("user,x,y,all\na,1,2,3\nb,3,1,4\nc,0,2,2\n", "'all' is the total of the others"),
        ("user,x,y\na,1,2\nb,3,4\nAverage,2,3\n", "totals or means"),
        ("user,x,y\na,50%,50\n", "line 2, column 'y'.*no % sign"),
        ("user,task,count\na,x,1\na,y,2\na,Total,3\nb,x,5\nb,Total,5\n", "line 4.*totals"),
        ("user,task,count\na,x,1\na,y,2\na Total,,3\nb,x,5\nb Total,,5\n", "line 4.*totals"),
        ("user,task,count\na,All,3\na,x,1\na,y,2\nb,All,5\nb,x,5\n", "line 2.*totals"),
        ("user,x,y\nTotal,4,3\na,1,2\nb,3,1\n", "line 2.*totals"),
        ("user,x,y\na,1,2\nMean,2,3\nb,3,4\n", "line 3.*totals or means"),
        ("user,x,y,All\na,1,2,3\nb,3,1,4\nAll,4,3,7\n", "line 4.*totals"),
        ("user,x,y,All\na,1,2,3\nb,3,1,4\n", "'All' is the total of the others"),
        ("user,x,y,Row total\na,1,2,3\n", "'Row total' is the total"),
        ("user,timestamp,app\na,1700000000,1\nb,1700000050,2\n", "'timestamp'.*is a log"),
        ("user,when,app\na,1700000000,1\nb,1700000050,2\n", "'when'.*is a log"),
        ("user,seen,x\na,20240131,1\nb,20240201,2\n", "'seen'.*is a log"),
        ("user,x,note\na,1,new\nb,2,old\n", "'note'.*tasks.profiles.ignore"),
        ("user task time\n7 x 2024-01-02 10:00\n9 y 2024-01-02 11:00\n", "line 2: 4 cells"),
        ("user,x\n1,1,5\n2,2,5\n", "line 2: 3 cells"),
        ("uid,x,y\n71,1,2\n12,3,1\n", "'uid' may hold users"),
        ("x,y,subjectID\n1,2,71\n1,1,12\n", "'subjectID' may hold users"),
        ("who,x\n" + "".join(f"{n * 7 % 11},2\n" for n in range(11)), "'who' may hold users"),
        ("user,task\na,mail\nb,mail.\n", "line 3.*Spell them alike"),
        ("user,task\na,mail\nb,\uff4dail\n", "line 3.*Spell them alike"),
        ("user,x,y\na,1,2\nb,3,1\nTotal,4,3\n", "totals"),
        ("task\nx\n", "no column 'user'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, text, said):
    with pytest.raises(mecsim.InputError, match=said):
        read(text)


def test_paths_are_relative_to_the_file_or_to_the_working_folder(cli, tmp_path):
    (tmp_path / "usage.csv").write_text(LOG, encoding="utf-8")
    usage, quick = ROOT / "scenarios" / "usage.yaml", ("--set", "slots=1", "--set", "privacy.k=1")
    assert "up to 800 tasks" in cli("validate", usage, *quick).out
    own = (*quick, "--set", "tasks.profiles.file=usage.csv")
    said = cli("validate", usage, *own).out
    assert "up to 60 tasks" in said
    assert "usage.csv: 3 users, and the types maps, 视频" in said
    assert "than the 3 in" in cli("validate", usage, *own, "--set", "devices.count=4").err


def test_the_real_log(real_data):
    path = real_data / "msnbc323.csv"
    with path.open() as file:
        counts = Counter((row["user"], row["task"]) for row in csv.DictReader(file))
    seen = record(
        "cover", {"tasks.profiles.file": path, "slots": 50}, ROOT / "scenarios/usage.yaml"
    )
    users, types = seen.results.devices["user"], seen.context.type_names
    expected = np.array([[counts[user, name] for name in types] for user in users])
    assert expected.shape == (323, 17)
    np.testing.assert_allclose(seen.context.profiles, expected / expected.sum(1, keepdims=True))


@pytest.fixture
def usage_of(tmp_path):
    def read(source, **settings):
        if isinstance(source, str):
            (tmp_path / "usage.csv").write_text(source, encoding="utf-8")
            source = tmp_path / "usage.csv"
        usage = read_usage(source, Profiles(**settings))
        return usage.users, usage.types, usage.profiles.tolist()

    return read


SMALL = ("a", "b"), ("mail", "maps"), [[0.75, 0.25], [1, 0]]
SMALL_LOG = "user,task,count\na,maps,1\na,mail,3\nb,mail,4\n"
ROWS = pd.DataFrame({"user": [*"aab"], "task": ["maps", "mail", "mail"], "count": [1, 3, 4]})
EXPORTS = {
    "pandas": ",user,maps,mail\n0,a,1,3\n1,b,0,4\n",
    "pandas twice": ",Unnamed: 0,user,maps,mail\n0,0,a,1,3\n1,1,b,0,4\n",
    "pandas, other name": ",who,maps,mail\n0,a,1,3\n1,b,0,4\n",
    "pandas log": ROWS.to_csv(),
    "write.table": '"user" "maps" "mail"\n"1" "a" 1 3\n"2" "b" 0 4\n',
    "write.table, row names": '"maps" "mail"\n"a" 1 3\n"b" 0 4\n',
    "write.table, tabs": "maps\tmail\na\t1\t3\nb\t0\t4\n",
    "write.table, commas": '"maps","mail"\n"a",1,3\n"b",0,4\n',
    "write.table, log": "user task count\n1 a maps 1\n2 a mail 3\n3 b mail 4\n",
    "write.csv": '"","user","maps","mail"\n"1","a",1,3\n"2","b",0,4\n',
    "pivot blanks": "user,maps,mail\na,1,3\nb,,4\n",
    "percentages": "user,maps,mail\na,25%,75%\nb,0,100%\n",
    "European percentages": "who;maps;mail\na;25,0 %;75,0 %\nb;;100,0 %\n",
    "id last": "maps,mail,who\n1,3,a\n0,4,b\n",
    "log frame": ROWS,
    "categorical frame": ROWS.astype({"task": "category"}).set_axis([7, 3, 5]),
    "grouped frame": ROWS.groupby(["user", "task"]).sum(),
    "pivot frame": ROWS.pivot_table(index="user", columns="task"),
    "crosstab frame": pd.crosstab(ROWS["user"], ROWS["task"], ROWS["count"], aggfunc="sum"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", EXPORTS.values(), ids=EXPORTS)
def test_what_other_programs_export_is_read(usage_of, source):
    assert usage_of(source) == SMALL


@pytest.mark.filterwarnings("error")
def test_columns_can_be_ignored_or_named(usage_of):
    assert usage_of("user,note,maps,mail\na,new,1,3\nb,,0,4\n", ignore="Note") == SMALL
    assert usage_of(SMALL_LOG.partition("\n")[2], names=["user", "task", "count"]) == SMALL


@pytest.mark.parametrize(
    ("text", "said"),
    [
        *(
            (f"{SMALL_LOG}b,{gap},9\n", f"1 of 4 rows were left out.*line 5.*'{gap}'")
            for gap in ("NA", "NULL", "#N/A", "<NA>", "#NULL!", ".", "nan")
        ),
        (f"{SMALL_LOG}b,,9\n", "line 5.*is empty"),
        ("user,maps,note,mail\na,1,new,3\nb,0,,4\n", "'note' holds no numbers"),
        (f"{SMALL_LOG}c,mail,0\n", "no tasks were left out, such as 'c'"),
        ("user,maps,mail\na,1,3\nc,,\nb,0,4\n", "such as 'c'"),
        ("user,maps,mail\na,1,3\nb,NA,4\n", "'NA' .first on line 3. was read as 0"),
    ],
)
def test_gaps_are_no_task_and_the_user_is_told(usage_of, text, said):
    with pytest.warns(mecsim.MecsimWarning, match=said):
        assert usage_of(text) == SMALL


@pytest.mark.parametrize(
    ("text", "users", "types", "said"),
    [
        ("user,task\nNA,x\nb,x\n", ("NA", "b"), ("x",), "'NA'.*read as a user.*missing"),
        ("user,task\na,Total\na,x\nb,x\n", ("a", "b"), ("Total", "x"), "read as a task type"),
        ("user,x,y\na,.5,.5\nAll,.4,.6\n", ("a", "All"), ("x", "y"), "'All'.*totals"),
        ("user,task\na,2\na,2.0\na,2.5\n", ("a",), ("2", "2.5"), "'2.0' was read as '2'"),
        ("user,task\n7.0,x\n7,x\n", ("7",), ("x",), "'7.0' was read as '7'"),
        ("user,task\n07,x\n7,x\n", ("07", "7"), ("x",), "kept apart"),
        ("user,hour,app\na,9,1\nb,17,2\n", ("a", "b"), ("app", "hour"), "If this is a log"),
    ],
)
def test_a_doubtful_name_is_pointed_out(usage_of, text, users, types, said):
    with pytest.warns(mecsim.MecsimWarning, match=said):
        assert usage_of(text)[:2] == (users, types)
