"""Query time against the table's shape, and what reusing the server's key saves."""

import argparse
import time
from pathlib import Path

from targets import finish, held

from mecsim.diagnosis import Receiver, Sender
from mecsim.diagnosis.ed25519 import Ed25519, secret_exponent
from mecsim.diagnosis.workload import Diagnosis
from mecsim.report.figures.style import (
    COLOURS,
    MARKERS,
    legend_beside,
    new_figure,
    save_figure,
    styled,
)

TARGET_RATIO = 0.1
SIDES = ("client", "server, fresh key", "server, reused key")
SHAPES = {
    "Attributes, with 2 values each": {count: 2**count for count in range(2, 11)},
    "Values of each of 3 attributes": {count: count**3 for count in range(2, 11)},
}


def cpu_seconds(work, repeats):
    """The least of several calls, since a busy machine only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def query_milliseconds(cells, repeats=25):
    """Each side's time for one query. Setting a server up is done once, and is not counted."""
    entries = [bytes([cell % 4]) for cell in range(cells)]
    fresh, reused = Sender(entries), Sender(entries, reuse_key=True)
    client = Receiver([cells - 1], entries=cells)
    response = fresh.respond(client.request)
    assert client.open(response) == client.open(reused.respond(client.request)) == entries[-1:]
    sides = (
        lambda: (Receiver([cells - 1], entries=cells), client.open(response)),
        lambda: fresh.respond(client.request),
        lambda: reused.respond(client.request),
    )
    return [1e3 * cpu_seconds(side, repeats) for side in sides]


def print_operations(gigahertz):
    curve, exponent = Ed25519(), secret_exponent()
    point = curve.hashed(0)
    operations = {
        "power": lambda: curve.power(point, exponent),
        "base_power": lambda: curve.base_power(exponent),
        "product": lambda: curve.product(point, point),
        "check": lambda: curve.received(point, "request"),
        "hash_to_group": lambda: curve.hashed(1),
        "pad": lambda: curve.masked(b"x", point, 1, point),
    }
    print(f"\n{'Operation':16}{f'cycles at {gigahertz} GHz':>20}{'workload default':>20}")
    for name, work in operations.items():
        cycles = 1e9 * gigahertz * cpu_seconds(work, 2000)
        print(f"{name:16}{cycles:20,.0f}{getattr(Diagnosis, f'{name}_cycles'):20,}")


@styled()
def draw(results, path):
    figure = new_figure(8.4, 3.2)
    axes = figure.subplots(1, len(results), sharey=True)
    for ax, (title, times) in zip(axes, results.items(), strict=True):
        for number, side in enumerate(SIDES):
            column = [row[number] for row in times.values()]
            ax.plot(list(times), column, color=COLOURS[number], marker=MARKERS[number], label=side)
        ax.set(xlabel=title, yscale="log")
    axes[0].set_ylabel("CPU time for a query (ms)")
    axes[0].yaxis.set_major_formatter("{x:g}")
    legend_beside(axes[-1], *axes[-1].get_legend_handles_labels())
    save_figure(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, help="where to save the figure")
    parser.add_argument("--gigahertz", type=float, default=2.6, help="this processor's clock")
    options = parser.parse_args()

    results = {}
    for title, shapes in SHAPES.items():
        results[title] = {count: query_milliseconds(cells) for count, cells in shapes.items()}
        print(f"{title} (ms)\n{'':4}{'entries':>8}", *(f"{side:>19}" for side in SIDES))
        for count, times in results[title].items():
            print(f"{count:4}{shapes[count]:8}", *(f"{ms:19.3f}" for ms in times))
    client, fresh, reused = query_milliseconds(64, repeats=101)
    print(f"\n64 entries: client {client:.2f} ms, server {fresh:.2f} ms fresh, {reused:.2f} reused")
    print(f"Reused / fresh: {reused / fresh:.3f} {held(reused / fresh, at_most=TARGET_RATIO)}")
    print_operations(options.gigahertz)
    if options.figure:
        draw(results, options.figure)


if __name__ == "__main__":
    main()
    finish()
