"""Who is exposed: the spread over devices that an observer's mean score hides."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import bdtr

from mecsim.errors import InputError
from mecsim.experiment.analysis.anonymity import OBSERVER
from mecsim.experiment.analysis.glossary import STRONGEST, Scale
from mecsim.experiment.analysis.selection import Where, require_metrics
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.axes import fit_axis
from mecsim.report.figures.bounds import bound_look
from mecsim.report.figures.chart import Chart, Drawn, as_stack
from mecsim.report.figures.curves import chosen_rows, curves_of
from mecsim.report.figures.style import literal, stroke

_MARKS = 6  # on each curve, so that it can be told in grey
_STEPS = 300

Steps = tuple[Floats, Floats]


def exposure(results: Results) -> Figure:
    return as_stack(exposure_charts(results, None, None))


def exposure_charts(results: Results, observer: str | None, where: Where) -> list[Chart]:
    """With one replication a device is either named or not, so there are only the ranks."""
    ranks = Ranks(results, observer, where)
    return (
        [ranks, TimesNamed(results, observer, where)] if ranks.rows["runs"].max() > 1 else [ranks]
    )


def ranking_observers(results: Results) -> list[str]:
    """The observers whose guesses are in the table of devices."""
    scores = (name.removeprefix("reid_") for name in results.metrics if name.startswith("reid_"))
    return [name for name in scores if f"rank_{name}" in results.devices]


class _Spread(Chart):
    """A curve for each policy, against one observer or else against the policy's strongest."""

    panel_width = 2.2
    _prefix: str  # of its columns in the table of devices

    def __init__(self, results: Results, observer: str | None, where: Where) -> None:
        if not (known := ranking_observers(results)):
            raise InputError(
                "these results do not say which devices were named. Run the scenario again, with "
                "an observer among its metrics."
            )
        require_metrics(filter(None, [observer]), known, "observer")
        names = [observer] if observer else known
        scores = [f"reid_{name}" for name in names]
        rows = chosen_rows(results, [scores[0] if observer else STRONGEST], where)
        # A user's observer may be the strongest, and give only its score.
        best = np.array(names)[rows[scores].fillna(-1).to_numpy().argmax(axis=1)]
        super().__init__(results, rows.assign(**{OBSERVER: best}), [])
        # Panels share a legend, which could not say who is the strongest in each.
        self._is_in_legend = len(set(best)) > 1 and not self.panel_keys()
        whose = best[0] if len(set(best)) == 1 else "each curve's strongest"
        self.footnote = f"The observer is {whose}{', in brackets' * self._is_in_legend}."

    def panel_keys(self) -> list[str]:
        shared = [key for key, axis in self.results.axes.items() if axis.policy is None]
        return [key for key in shared if self.rows[key].nunique() > 1]

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        curves, fixed = curves_of(self.results, rows, list(self.results.axes), [])
        drawn, ends = Drawn(fixed=fixed), []
        for number, curve in enumerate(curves):
            row = curve.rows.iloc[0]
            if (marks := self._marks(row)).empty:
                continue
            xs, ys = self._steps(marks)
            gap = len(xs) // _MARKS
            look: dict[str, Any] = {"markevery": (number * gap // len(curves), gap)}
            look |= {"markersize": 0.8 * rcParams["lines.markersize"], "linewidth": stroke(0.73)}
            label = curve.label + f" ({row[OBSERVER]})" * self._is_in_legend
            drawn.legend[label] = ax.plot(xs, ys, drawstyle="steps-post", **curve.look, **look)[0]
            drawn.curves[curve.label] = ax.lines[-1]
            ends.append((row["k"], row["runs"]))
        for k, runs in dict.fromkeys(ends):
            line = ax.plot(*self._chance(int(k), int(runs)), drawstyle="steps-post", **bound_look())
            drawn.legend[f"chance, k = {k}" if self.rows["k"].nunique() == 1 else "chance"] = line[
                0
            ]
        self._fit(ax)
        ax.set(ylim=(-4, 104), yticks=range(0, 101, 20))
        return drawn

    def _marks(self, row: "pd.Series[Any]") -> "pd.Series[float]":
        """One point's column, by device, over all of its replications."""
        devices = self.results.devices
        is_own = devices["policy"] == row["policy"]
        for key in self.results.axes:
            is_own &= devices[key].isna() if pd.isna(row[key]) else devices[key] == row[key]
        column = f"{self._prefix}_{row[OBSERVER]}"
        marks: pd.Series[float] = devices.loc[is_own, ["device", column]].set_index("device")[
            column
        ]
        return marks.dropna()

    @abstractmethod
    def _steps(self, marks: "pd.Series[float]") -> Steps: ...

    @abstractmethod
    def _chance(self, k: int, replications: int) -> Steps:
        """The curve of an observer that can only pick at random from the k in a group."""

    @abstractmethod
    def _fit(self, ax: Axes) -> None: ...


class Ranks(_Spread):
    """The cumulative distribution of the true device's rank among the observer's guesses."""

    _prefix = "rank"

    def __init__(self, results: Results, observer: str | None, where: Where) -> None:
        super().__init__(results, observer, where)
        worst = results.devices[[f"rank_{name}" for name in self.rows[OBSERVER].unique()]].max()
        last = 1.3 * max(worst.max(), self.rows["k"].max(), 2)
        # Whole ranks are among the steps, so that each rises where it should.
        self._ranks = np.union1d(np.geomspace(1, last, _STEPS), np.arange(1, min(last, 20)))

    def _steps(self, marks: "pd.Series[float]") -> Steps:
        return self._ranks, 100 * np.sort(marks).searchsorted(self._ranks, "right") / len(marks)

    def _chance(self, k: int, replications: int) -> Steps:
        return self._ranks, 100 * np.minimum(self._ranks // 1 / k, 1)

    def _fit(self, ax: Axes) -> None:
        fit_axis(
            ax.xaxis, self._ranks, Scale("Rank of the true device among the guesses", ""), log=True
        )
        ax.set_ylabel(literal("Devices, cumulative (%)"))


class TimesNamed(_Spread):
    """Each device's share of the replications in which it was named, from the highest down."""

    _prefix = "named"
    _PLACES = np.arange(_STEPS + 1) / _STEPS

    def _steps(self, marks: "pd.Series[float]") -> Steps:
        shares = np.sort(marks.groupby("device").mean())[::-1]
        devices = (np.arange(_STEPS + 1) * len(shares) // _STEPS).clip(max=len(shares) - 1)
        return 100 * self._PLACES, 100 * shares[devices]

    def _chance(self, k: int, replications: int) -> Steps:
        more_often = 1 - bdtr(np.arange(replications), replications, 1 / k)
        counts = (more_often > self._PLACES[:, None].clip(0.5 / _STEPS, 1 - 1e-9)).sum(axis=1)
        return 100 * self._PLACES, 100 * counts / replications

    def _fit(self, ax: Axes) -> None:
        ax.set_xlabel(literal("Devices, from the most often named (%)"))
        ax.set_ylabel(literal("Replications in which it is named (%)"))
