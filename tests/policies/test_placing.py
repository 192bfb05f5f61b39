"""`heft` against its paper, and `greedy` against every placement."""

import gc
import weakref
from itertools import combinations

import graph_reference as plain
import networkx as nx
import numpy as np
import pytest
from graph_reference import WORLD, Task, random_graph
from recording import record

from mecsim import Outcome, Placement
from mecsim.policies import Greedy, Heft, heft_schedule
from mecsim.policies.offloading import least_energy

TIMES = (
    "14 16 9; 13 19 18; 11 13 19; 13 8 17; 12 13 10; 13 16 9; 7 15 11; 5 11 14; 18 12 20; 21 7 16"
)
EDGES = (
    "0 1 18; 0 2 12; 0 3 9; 0 4 11; 0 5 14; 1 7 19; 1 8 16; 2 6 23; 3 7 27; 3 8 23; 4 8 13; "
    "5 7 15; 6 9 17; 7 9 11; 8 9 13"
)
APART = 300  # slots


def numbers(text):
    return [list(map(int, row.split())) for row in text.split(";")]


def test_heft_gives_the_schedule_of_its_paper():
    graph = nx.DiGraph((a, b, {"bits": bits}) for a, b, bits in numbers(EDGES))
    bookings = heft_schedule(graph, dict(enumerate(numbers(TIMES))))
    assert max(booking.end for booking in bookings.values()) == 80
    assert [bookings[step].processor for step in range(10)] == [2, 0, 2, 1, 2, 1, 2, 0, 1, 1]


@pytest.mark.parametrize("seed", range(10))
def test_heft_books_no_more_than_the_cores_and_no_step_before_its_inputs(seed):
    rng = np.random.default_rng(seed)
    graph, cores = random_graph(rng, 25), (1, 3)
    times = {step: rng.uniform(1e3, 3e4, 2) for step in graph}
    bookings = heft_schedule(graph, times, cores=cores)
    for before, step, bits in graph.edges(data="bits"):
        crosses = bookings[before].processor != bookings[step].processor
        assert bookings[step].start >= bookings[before].end + bits * crosses
    most = [0, 0]
    for _, here, start in bookings.values():
        busy = sum(b.processor == here and b.start <= start < b.end for b in bookings.values())
        most[here] = max(most[here], busy)
    assert most == list(cores)


def every_placement(graph, cores=10):
    free = [step for step, pinned in graph.nodes("pinned") if not pinned]
    choices = (own for count in range(len(free) + 1) for own in combinations(free, count))
    tasks = [plain.schedule([Task(graph, set(own), list(graph))], cores)[0] for own in choices]
    return np.array([(task.latency, task.energy) for task in tasks]).T


def played(policy, graphs, deadlines, **settings):
    """Each graph once, alone. Return the latencies, the energies and the outcomes."""

    def process(run):
        for number in range(len(graphs)):
            run.submit(0, number)
            yield run.env.timeout(APART)

    pairs = enumerate(zip(graphs, deadlines, strict=True))
    types = {f"g{n}": {"graph": graph, "deadline": deadline} for n, (graph, deadline) in pairs}
    settings |= {"tasks.types": types, "processes": [process], "slots": APART * len(graphs)}
    seen = record(policy, settings | {"edge.cores": 10}, WORLD)
    return seen.latency[::APART, 0], seen.energy[::APART, 0], seen.outcome[::APART, 0]


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(3)
    graphs = [random_graph(rng, 6) for _ in range(20)]
    return graphs, [every_placement(graph) for graph in graphs]


@pytest.mark.parametrize("slack", [0.99, 1.001, 1.15, 5])
def test_greedy_takes_the_least_energy_of_all_placements_that_are_in_time(small, slack):
    graphs, tables = small
    deadlines = [slack * latency.min() for latency, _ in tables]
    _, energy, outcome = played("greedy", graphs, deadlines)
    if slack < 1:
        assert (outcome == Outcome.DROP).all()
        return
    least = [e[t <= deadline].min() for (t, e), deadline in zip(tables, deadlines, strict=True)]
    np.testing.assert_allclose(energy, least)
    assert (outcome < Outcome.DROP).all()
    assert (np.array(least) > [e.min() for _, e in tables]).any() == (slack < 5)


def test_with_time_to_spare_a_minimum_cut_finds_that_placement_too(small, monkeypatch):
    graphs, tables = small
    monkeypatch.setattr(least_energy, "MOST_TRIED", 0)
    energy = played("greedy", graphs, [0.25] * len(graphs))[1]
    np.testing.assert_allclose(energy, [energy.min() for _, energy in tables])


def test_on_large_graphs_greedy_is_in_time_wherever_heft_is_and_spends_no_more():
    rng = np.random.default_rng(4)
    graphs = [random_graph(rng, 30) for _ in range(6)]
    latency, quick, _ = played("heft", graphs, [0.29] * len(graphs))
    _, energy, outcome = played("greedy", graphs, 1.02 * latency)
    assert (outcome < Outcome.DROP).all() and (energy <= quick * (1 + 1e-9)).all()
    assert (played("greedy", graphs, [0.29] * len(graphs))[1] < quick).all()


def test_heft_is_near_the_quickest_placement_and_beats_both_extremes_on_average(small):
    graphs, tables = small
    latency = played("heft", graphs, [0.25] * len(graphs))[0]
    quickest, local, offloaded = np.array([(t.min(), t[0], t[-1]) for t, _ in tables]).T
    assert latency.mean() < min(local.mean(), offloaded.mean())
    assert np.median(latency / quickest) < 1.1


def test_greedy_drops_a_graph_that_the_battery_cannot_pay_for():
    graph = nx.DiGraph()
    graph.add_node("a", cycles=1e7, pinned=True)
    battery = {"devices.battery.capacity": 0.01}
    outcome = played("greedy", [graph] * 3, [0.1] * 3, **battery)[2]
    assert outcome.tolist() == [Outcome.LOCAL, Outcome.LOCAL, Outcome.DROP]


@pytest.fixture
def estimates(monkeypatch):
    """Those that `greedy` asks for."""
    asked, estimate = [], least_energy.estimate
    monkeypatch.setattr(least_energy, "estimate", lambda *of: asked.append(1) or estimate(*of))
    return asked


def fork(width, pinned=()):
    graph = nx.bfs_tree(nx.star_graph(width), 0)
    nx.set_node_attributes(graph, 2e7, "cycles")
    nx.set_node_attributes(graph, {0: 0} | dict.fromkeys(pinned, 0), "cycles")
    nx.set_node_attributes(graph, dict.fromkeys([0, *pinned], True), "pinned")
    nx.set_edge_attributes(graph, 100, "bits")
    return graph


DELAYS = [
    {"edge.queue_margin": "30 ms"},
    {"devices.modem.promotion": "30 ms"},
    {"cloud.latency": "15 ms", "routing": "cloud"},
    {"edge.frequency": 6e7},
]


@pytest.mark.parametrize("delay", DELAYS)
def test_greedy_sees_at_once_that_a_delay_makes_every_placement_late(delay, estimates):
    graph = fork(12)
    graph.add_node("end", cycles=0, pinned=True)
    graph.add_edges_from(((step, "end") for step in range(1, 13)), bits=100)
    assert played("greedy", [graph], [0.03], **delay)[2] == [Outcome.DROP] and not estimates


@pytest.mark.parametrize("delay", [*DELAYS[:3], {"edge.frequency": 3e8}])
def test_and_still_leaves_out_none_that_is_in_time(delay, small):
    found = []

    class Compares(Greedy):
        def place(self, task):
            free = [step for step, pinned in task.graph.nodes("pinned") if not pinned]
            choices = (own for n in range(len(free) + 1) for own in combinations(free, n))
            table = [task.estimate(Placement(own)) for own in choices]
            for deadline, _ in table[::3]:
                least = min(e for latency, e in table if latency <= deadline * (1 + 1e-12))
                found.append(
                    (least_energy.least_energy(task.flow, task.prices, deadline)[1], least)
                )

    played(Compares, small[0][:6], [0.2] * 6, **delay)
    assert len(found) > 20
    np.testing.assert_allclose(*np.transpose(found))


def test_a_few_free_steps_among_many_pinned_ones_are_not_tried_in_every_way(estimates):
    graph = fork(300, pinned=range(13, 301))
    nx.set_edge_attributes(graph, {(0, step): 1e4 for step in range(1, 13)}, "bits")
    slow = {"devices.modem.promotion": "20 ms"}  # so that the uploads queue, which no bound sees
    assert played("greedy", [graph], [0.035], **slow)[2] == [Outcome.DROP]
    assert 0 < len(estimates) < 200


@pytest.mark.parametrize("policy", [Greedy, Heft])
def test_no_plan_keeps_its_graph_in_memory_after_the_run(policy):
    graphs = []

    class Notes(policy):
        def place(self, task):
            graphs.append(weakref.ref(task.graph))
            return super().place(task)

    for width in (14, 3):  # another run, in case the latest scenario is held on to
        played(Notes, [fork(width)], [0.2])
    gc.collect()
    assert graphs[0]() is None
