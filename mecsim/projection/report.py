"""Tables and figures that compare projections."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mecsim.model.jit.arrays import Floats, Records
from mecsim.outputs import write_csv
from mecsim.projection.data import Dataset
from mecsim.projection.evaluation import LINKED_UPLOADS, Evaluation
from mecsim.projection.model import FittedProjection
from mecsim.projection.setting import Setting
from mecsim.projection.synthetic import SYNTHETIC_NOTE
from mecsim.report.console import print_table, say
from mecsim.report.figures.style import (
    COLOURS,
    MARKERS,
    legend_beside,
    literal,
    new_figure,
    save_figure,
    styled,
)

FILES = ("scores.csv", "privacy-index.png", "points.png")

Scores = Mapping[str, Any]

_NO_DIMENSIONS = ("raw", "label")
_OPTIONS = {"landmarks": "m", "gamma": "γ", "rho": "ρ", "penalty": "penalty", "bits": "b"}
_MOST_POINTS = 4_000


def print_model(data: Dataset, model: FittedProjection) -> None:
    """Say what a model was fitted on, and what an upload costs."""
    _print_data(data)
    bits = len(model.encode(data.features[0]))
    say(f"{model.method}: {bits:,} bits and {model.multiply_adds:,} multiply-adds an upload.")
    if model.anchors is not None:
        say(f"The model holds {len(model.anchors):,} rows of the data, for anyone to read.")


def _print_data(data: Dataset) -> None:
    if data.synthetic:
        say(SYNTHETIC_NOTE, "yellow")
    intended, sensitive = (codes.max() + 1 for codes in data.codes())
    say(
        f"{len(data):,} rows, {len(data.feature_names):,} features. "
        f"Keep {data.intended_name} ({intended} classes), hide {data.sensitive_name} ({sensitive})."
    )


class Comparison:
    """The scores of several settings on one data set. Of the models, only one is kept."""

    def __init__(self, data: Dataset, split: str) -> None:
        self.data = data
        self.split = split
        self.rows: list[Scores] = []
        self._best: Evaluation

    def add(self, result: Evaluation) -> None:
        """Record one setting's scores."""
        if not self.rows or _merit(result) > _merit(self._best):
            self._best = result
        self.rows.append(self._row(result))

    def print(self) -> None:
        """Print a row for each setting, and what guessing would score."""
        _print_data(self.data)
        most, best = LINKED_UPLOADS[-1], self._best
        header = [
            "Method",
            "d",
            "Bits",
            "Intended",
            "Sensitive",
            "Attacker",
            "PI",
            "Adv.",
            "Linked",
        ]
        cells = [
            [
                _name(row),
                str(row["dimensions"]),
                f"{row['upload_bits']:,}",
                f"{row['accuracy']:.1%}",
                f"{row['sensitive_accuracy']:.1%}",
                row["attacker"],
                f"{row['privacy_index']:.3f}",
                f"{row['sensitive_advantage']:.0%}",
                f"{row[f'linked_{most}']:.0%}",
            ]
            for row in self.rows
        ]
        chance = ["(chance)", "", "", f"{best.chance:.1%}", f"{best.sensitive_chance:.1%}"]
        say()
        print_table(header, [*cells, chance])
        say()
        say(f"Accuracy on the {len(best.split.test):,} test rows of the {self.split} split.")
        say("Adv.: the attacker's advantage, from 0% at chance to 100%. PI ignores chance.")
        say(f"Linked: the sensitive accuracy from up to {most} uploads known to share a sender.")

    def save(self, folder: Path) -> None:
        """Write the scores and both figures."""
        scores, index, points = (folder / name for name in FILES)
        write_csv(scores, list(self.rows[0]), (row.values() for row in self.rows))
        save_figure(self.index_figure(), index)
        save_figure(self.points_figure(), points)

    @styled()
    def index_figure(self) -> Figure:
        """Draw PI against d. A method that has no d is a level line."""
        curves: dict[str, list[Scores]] = defaultdict(list)
        for row in sorted(self.rows, key=lambda row: row["dimensions"]):
            curves[_name(row)].append(row)
        figure = new_figure()
        ax = figure.subplots()
        names = list(dict.fromkeys(map(_name, self.rows)))
        for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS)):
            d, index = (
                [row[key] for row in curves[name]] for key in ("dimensions", "privacy_index")
            )
            if curves[name][0]["method"] in _NO_DIMENSIONS:
                ax.axhline(index[0], color=colour, linestyle="--")
            else:
                ax.plot(d, index, color=colour, marker=marker)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set(xlabel="Dimensions uploaded, d", ylabel="Privacy index (1 is best)")
        ax.set_title(self._title("Against the strongest classifier"))
        legend_beside(ax, ax.lines, names)
        return figure

    @styled()
    def points_figure(self) -> Figure:
        """Draw the test uploads of the best projection, coloured by each label in turn."""
        best, data = self._best, self.data
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(best.split.test)[:_MOST_POINTS])
        uploads = best.model.transform(data.features[rows])
        points, names = uploads[:, :2], ["First dimension", "Second dimension"]
        if best.model.bits or best.model.classes:
            # Equal codes would hide each other.
            steps = [np.diff(levels).min(initial=np.inf) for levels in map(np.unique, points.T)]
            points = points + rng.uniform(-0.3, 0.3, points.shape) * np.nan_to_num(steps, posinf=1)
            names = [f"{name} (jittered)" for name in names]
        if points.shape[1] == 1:
            points, names[1] = np.c_[points, rng.random(len(rows))], "Random spread"
        figure = new_figure(9.6, 3.8)
        labels = {data.intended_name: data.intended, data.sensitive_name: data.sensitive}
        for ax, (label, values) in zip(figure.subplots(1, 2), labels.items(), strict=True):
            _scatter(ax, points, label, values[rows])
            ax.set(xlabel=names[0], ylabel=names[1])
        name = f"{_name(self._row(best))}, d = {best.model.dimensions}"
        figure.suptitle(self._title(f"Test uploads of {name}"))
        return figure

    def _title(self, subject: str) -> str:
        return f"{subject} ({'synthetic data, ' if self.data.synthetic else ''}{self.split} split)"

    def _row(self, result: Evaluation) -> Scores:
        setting = result.setting
        return {
            "method": setting.method,
            "dimensions": result.model.dimensions,
            **{option: getattr(setting, option) for option in _OPTIONS},
            "penalty": setting.penalty if setting.method == "conditional" else None,
            "rescale": setting.rescale,
            "seed": setting.seed,
            "split": self.split,
            "synthetic": self.data.synthetic,
            "upload_bits": result.upload_bits,
            "multiply_adds": result.model.multiply_adds,
            "accuracy": result.accuracy,
            "chance": result.chance,
            "sensitive_accuracy": result.sensitive_accuracy,
            "sensitive_chance": result.sensitive_chance,
            "attacker": result.attacker,
            "privacy_index": result.privacy_index,
            **{f"linked_{count}": share for count, share in result.linked.items()},
            "sensitive_advantage": result.sensitive_advantage,
        }


def _merit(result: Evaluation) -> tuple[bool, float]:
    return result.setting.method not in _NO_DIMENSIONS, result.privacy_index


def _name(row: Scores) -> str:
    """The method, with each option that is not its default."""
    chosen = (
        f"{symbol}={row[option]:g}"
        for option, symbol in _OPTIONS.items()
        if row[option] not in (None, getattr(Setting, option))
    )
    return " ".join([row["method"], *chosen])


def _scatter(ax: Axes, points: Floats, label: str, values: Records) -> None:
    codes, classes = pd.factorize(values)
    colours = np.resize(COLOURS, len(classes))
    order = np.random.default_rng(0).permutation(len(points))  # so that no class lies on top
    ax.scatter(
        points[order, 0], points[order, 1], c=colours[codes[order]], s=5, linewidths=0, alpha=0.7
    )
    title = f"By {literal(label)}"
    if len(classes) > len(COLOURS):
        title += f" ({len(classes)} classes share {len(COLOURS)} colours)"
    else:
        keys = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in colours]
        legend_beside(ax, keys, [fill(str(name), 24) for name in classes])
    ax.set_title(title)
