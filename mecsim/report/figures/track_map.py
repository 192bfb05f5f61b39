"""One person's true path, beside what the observer `tracking` made of it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, rows_at
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Flags, Floats
from mecsim.report.figures.chart import Drawn, as_figure
from mecsim.report.figures.city_map import PLACE, PlaceChart, label_axes
from mecsim.report.figures.curves import describe
from mecsim.report.figures.fitting import Entries
from mecsim.report.figures.style import COLOURS, ink, stroke

_RIGHT: dict[str, Any] = {"color": COLOURS[0], "marker": "o", "linestyle": "-", "zorder": 4}
_WRONG: dict[str, Any] = {"color": COLOURS[1], "marker": "x", "linestyle": ":", "zorder": 3}


def track_map(results: Results) -> Figure:
    return as_figure(TrackMap(results, None, None))


class TrackMap(PlaceChart):
    """A panel for each policy and swept value, all of the device that roams furthest."""

    panel_width = 1.7

    def __init__(self, results: Results, device: int | None, where: Where) -> None:
        if results.tracks.empty:
            raise InputError(
                "these results have no tracks.csv. It needs devices that move and upload, and "
                "tracking among the metrics."
            )
        rows, paths = (
            rows_at(results.tracks, results.axes, where),
            results.paths.dropna(subset=PLACE),
        )
        known = sorted(set(rows["device"].astype(int)) & set(paths["device"]))
        if device is not None and device not in known:
            raise InputError(f"device {device} has no track. Those that have one are {known}.")
        spans = paths.groupby("device")[PLACE].agg(np.ptp).pow(2).sum(axis=1)
        self._device = known[int(spans[known].argmax())] if device is None else device
        places = np.vstack([results.nodes[PLACE].dropna(), paths[PLACE]])
        super().__init__(results, rows[rows["device"] == self._device], places)
        self._extent = np.ptp(places, axis=0).max()
        self.footnote = f"Device {self._device}. The tracker knows only nodes, and not places."

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        rows, fixed = self.first_case(rows)
        run, metres, legend = rows.iloc[0], label_axes(ax, self._extent), Entries()
        sites = self.of_run(self.results.nodes, run).set_index("node")[PLACE].dropna() / metres
        size = float(np.clip(30 / len(sites) ** 0.5, 1, 3.5))
        nodes = ax.plot(
            *sites.to_numpy().T, "^", color=ink(0.3), markersize=size, markeredgewidth=0
        )
        paths = self.of_run(self.results.paths, run)
        path = paths.loc[paths["device"] == self._device, PLACE].to_numpy() / metres
        true = ax.plot(*path.T, color=ink(0.45), linewidth=stroke(2.2), solid_capstyle="round")
        legend["node"], legend["true path"] = nodes[0], true[0]
        track, is_right = sites.loc[rows["node"]].to_numpy(), rows["is_right"].to_numpy(bool)
        for label, own, look in (
            ("tracker, on this person", is_right, _RIGHT),
            ("tracker, on somebody else", ~is_right, _WRONG),
        ):
            if own.any():
                ends = list(range(1, 3 * own.sum(), 3))
                line = ax.plot(*_arrivals(track, own).T, markevery=ends, **look)[0]
                line.set(linewidth=stroke(0.7), markersize=3.5)
                legend[label] = line
        return Drawn(legend, describe(self.results, fixed))


def _arrivals(track: Floats, own: Flags) -> Floats:
    """The legs that end at some of a track's points, as one line with gaps."""
    before = np.vstack([track[:1], track[:-1]])
    legs = np.stack([before, track, np.full_like(track, np.nan)], axis=1)
    return np.asarray(legs[own].reshape(-1, 2))
