"""A graph from YAML, from a table and from networkx."""

import warnings

import networkx as nx
import pandas as pd
import pytest
import yaml
from recording import run

import mecsim
from mecsim.inputs.schema.graph import MAX_STEPS

STEPS = """
grab:   {cycles: 1e7, pinned: true}
detect: {cycles: 4e8, after: {grab: 400 kbit}}
show:   {cycles: 1.5e7, after: {detect: 2 kbit, grab: 0}, pinned: true}
"""
CLEAN = """step,cycles,pinned,after,size
grab,1e7,true,,
detect,4e8,,grab,400000
show,1.5e7,true,detect,2000
show,,,grab,0
"""
BASE = {
    "slots": 2000,
    "replications": 1,
    "devices": {"count": 2},
    "privacy": {"k": 1},
    "policies": ["greedy"],
    "metrics": [],
    "tasks": {"arrival_rate": 2, "deadline": "500 ms"},
}


def of(graph):
    return {"tasks.types": {"faces": {"graph": graph}}}


def row(graph, **options):
    runs = run(of(graph), BASE, **options).runs
    return runs[["tasks", "energy_per_task_j", "latency_mean_s", "offload_rate"]].iloc[0].tolist()


def as_networkx():
    graph = nx.DiGraph()
    graph.add_node("show", cycles=1.5e7, pinned=True, colour="red")
    graph.add_node("detect", cycles=4e8)
    graph.add_node("grab", cycles=1e7, pinned=True)
    edges = [("grab", "detect", 4e5), ("detect", "show", "2 kbit"), ("grab", "show", 0)]
    graph.add_weighted_edges_from(edges, "bits")
    return graph


@pytest.fixture(scope="module")
def expected():
    values = row(yaml.safe_load(STEPS))
    assert values[0] > 3 and values[-1] == 1
    return values


def saved(text, folder):
    (folder / "steps.csv").write_text(text)
    return {"file": str(folder / "steps.csv")}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Steps of the app\n\n" + CLEAN.replace(",", ";").replace(".", ",").replace("true", "x"),
        "Name\tCPU cycles\tPinned\tDepends on\tSize (kbit)\nshow\t15000000\tYES\tgrab\t0\n\n"
        "grab\t10000000\tYes\t-\t\ndetect\t4e8\tno\tgrab\t400\nshow\t1.5e7\tyes\tdetect\t2\n",
        "step,cycles,pinned,after,size\n1,1e7,1,,\n2,4e8,0,1.0,50 kB\n3,1.5e7,1,2.0,2 kbit\n",
    ],
)
def test_a_table_gives_the_same_run(text, expected, tmp_path):
    assert row(saved(text, tmp_path)) == pytest.approx(expected)


def test_so_do_networkx_and_a_data_frame_and_their_results_repeat(expected, tmp_path):
    frame = pd.read_csv(saved(CLEAN, tmp_path)["file"])
    for number, graph in enumerate([as_networkx(), {"file": frame}, saved(CLEAN, tmp_path)]):
        out = tmp_path / str(number)
        assert row(graph, out=out, plots=False) == expected
        again = mecsim.run(out / "scenario.yaml").runs
        assert again["energy_per_task_j"][0] == expected[1]


def test_a_step_can_be_swept():
    sweep = {"sweep": {"tasks.types.faces.graph.detect.after.grab": ["1 kbit", "400 kbit"]}}
    energy = run(of(yaml.safe_load(STEPS)) | sweep, BASE).runs["energy_per_task_j"]
    assert energy[0] < energy[1] / 2


def test_a_step_may_be_called_file():
    assert row({"file": {"cycles": 2e8, "pinned": True}})[1] == pytest.approx(0.08, rel=0.3)


def chain(count):
    return {0: {"cycles": 1e4, "pinned": True}} | {
        n: {"cycles": 1e4, "after": {n - 1: "1 kbit"}} for n in range(1, count)
    }


def test_a_graph_at_the_limit_runs():
    settings = {"tasks.deadline": 3, "tasks.arrival_probability": 1, "tasks.arrival_rate": None}
    settings |= {"slots": 1, "policies": ["heft"]}
    runs = run(of(chain(MAX_STEPS)) | settings, BASE).runs
    assert runs["latency_mean_s"][0] == pytest.approx(MAX_STEPS * 1e-3, rel=0.01)


@pytest.mark.parametrize(
    ("graph", "problem"),
    [
        (
            yaml.safe_load(STEPS.replace("1e7, p", "1e7, after: {show: 1}, p")),
            "grab.after: the steps form a cycle, grab → detect → show → grab",
        ),
        ({"a": {"cycles": 1, "after": {"a": 1}}}, "a cycle, a → a"),
        (
            yaml.safe_load(STEPS.replace("{detect:", "{detct:")),
            "show.after.detct: there is no step 'detct'. Did you mean 'detect'",
        ),
        ({}, "graph: must not be empty"),
        ("steps.csv", "name a table as in {file: steps.csv}"),
        (pd.DataFrame({"step": ["a"]}), "name a table as in {file: TABLE}"),
        ({"a": {"cycles": 1}, "b": {"cycles": 1, "after": ["a"]}}, "must give the bits"),
        ({"a": {"cycles": -1}}, "a.cycles: must be"),
        (chain(MAX_STEPS + 1), "2,001 steps, above the limit of 2,000"),
        (nx.complete_graph(150, nx.DiGraph), "22,350 edges, above the limit of 20,000"),
        (nx.path_graph(2), "must be a networkx.DiGraph, not a Graph"),
        (nx.path_graph(2, nx.DiGraph), "from '0' to '1' has no attribute 'bits'"),
        (nx.empty_graph(["a"], nx.DiGraph), "a.cycles: this key is required"),
    ],
)
def test_a_bad_graph_is_refused_by_name(graph, problem):
    with pytest.raises(mecsim.InputError, match=problem):
        mecsim.load(BASE, of(graph))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("true,,", "true,show,1", "line 2, column 'after': the steps form a cycle"),
        ("true,detect", "true,detct", "line 4, column 'after': there is no step 'detct'"),
        ("true,detect", "true,detect grab", "Give each step that it waits for a row"),
        ("show,,", "show,2,", "line 5, column 'cycles': an earlier row gives step 'show' another"),
        ("grab,0", "detect,0", "waits for 'detect' twice"),
        ("grab,400000", "grab,", "line 3, column 'size': the bits from 'grab' are missing"),
        ("true,,", "true,,400", "line 2, column 'size': .* the row names none"),
        ("detect,4e8", "detect,", "step 'detect' has no cycles"),
        ("detect,4e8", "detect,-4", "'-4' must be from 0"),
        ("1e7,true", "1e7,maybe", "'maybe' must be true, false or empty"),
        ("show,,", ",,", "each row must name its step"),
        ("show,,", "Show,1.5e7,", "'Show' and 'show' differ only in letter case"),
        (",size", ",other", "no column 'size'"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(old, new, problem, tmp_path):
    with pytest.raises(mecsim.InputError, match=problem):
        mecsim.load(BASE, of(saved(CLEAN.replace(old, new), tmp_path)))


def test_a_graph_that_can_start_at_the_node_for_nothing_is_warned_of():
    with pytest.warns(mecsim.MecsimWarning, match="no step is pinned that starts it"):
        mecsim.run(mecsim.load(BASE, of(yaml.safe_load(STEPS.replace("1e7, pinned: true", "1e7")))))


def test_a_graph_is_judged_by_its_own_placements_and_not_as_one_piece():
    far = {"channel.mean_gain": "-130 dB", "tasks.deadline": "300 ms"}
    steps = yaml.safe_load(STEPS) | {"more": {"cycles": 1e9, "after": {"detect": 100}}}
    with warnings.catch_warnings():
        warnings.simplefilter("error", mecsim.MecsimWarning)
        mecsim.run(mecsim.load(BASE, of(steps) | far))
    with pytest.warns(mecsim.MecsimWarning, match="'faces' would be late even on an idle"):
        mecsim.run(mecsim.load(BASE, of(steps) | far | {"tasks.deadline": "100 ms"}))


def test_a_column_that_may_say_what_is_pinned_is_not_passed_over_in_silence(expected, tmp_path):
    graph = saved(CLEAN.replace("pinned", "on device"), tmp_path)
    with pytest.warns(mecsim.MecsimWarning, match="If 'on device' says which are"):
        mecsim.load(BASE, of(graph))
    assert row(graph | {"columns": {"pinned": "on device"}}) == expected


@pytest.mark.parametrize("swept", [False, True])
def test_setting_a_key_of_a_misspelt_step_adds_no_step(swept):
    key, scenario = "tasks.types.faces.graph.detct.cycles", mecsim.load(BASE, of(as_networkx()))
    with pytest.raises(mecsim.InputError, match=r"there is no 'detct'\. Did you mean 'detect'"):
        mecsim.load(scenario, {"sweep": {key: [1, 2]}} if swept else {key: 1})


def test_a_whole_step_and_a_tables_column_can_still_be_set(tmp_path):
    at = "tasks.types.faces.graph"
    mecsim.load(BASE, of(yaml.safe_load(STEPS)) | {f"{at}.more": {"cycles": 1}})
    table = saved(CLEAN.replace("after", "needs"), tmp_path)
    mecsim.load(BASE, of(table) | {f"{at}.columns.after": "needs"})


def test_a_logs_sizes_are_not_passed_over_in_silence():
    log = pd.DataFrame({"user": [0, 1], "time": [0, 0.1], "task": "faces"})
    base = BASE | {"tasks": {"deadline": "500 ms"}, "policies": ["local"]}
    steps = of(yaml.safe_load(STEPS))
    with warnings.catch_warnings():
        warnings.simplefilter("error", mecsim.MecsimWarning)
        mecsim.run(mecsim.load(base, steps | {"tasks.replay.file": log}))
    with pytest.warns(mecsim.MecsimWarning, match="the log's sizes do nothing to a graph"):
        mecsim.run(mecsim.load(base, steps | {"tasks.replay.file": log.assign(size=5000)}))
