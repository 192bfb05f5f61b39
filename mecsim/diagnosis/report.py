"""Diagnosis models, answers and accuracies, in the terminal and as a figure."""

import math
import textwrap
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mecsim.diagnosis.model import Model
from mecsim.diagnosis.protocol import Answer
from mecsim.outputs import write_csv
from mecsim.report.console import print_table, say

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FILES = ("accuracy.csv", "accuracy.png")

_BASELINES = {"non-private": ("Non-private tree", "--"), "majority": ("Majority class", ":")}
_LABELS = {"epsilon": "Privacy budget ε", "specializations": "Specializations"}


def print_model(model: Model, max_lines: int | None = None) -> None:
    """Print how a model was made, its tree, and what a query must give."""
    training = model.training
    say(
        f"ε = {training.epsilon:g}: {math.fsum(training.refinement_budgets):.3g} on "
        f"{len(training.refinement_budgets)} specializations by {training.utility}, "
        f"{training.count_budget:.3g} on the counts of {model.index.cells:,} cells."
    )
    if training.read_off_data:
        _paragraph(f"Read off the data, not private: {', '.join(training.read_off_data)}.")
    say()
    lines = model.tree_lines()
    say("\n".join(islice(lines, max_lines)))
    if next(lines, None):
        say("… `mecsim diagnosis show` prints the whole tree.")
    say()
    if unsure := _cells_within_noise(model):
        say(f"In {unsure:,} of {model.index.cells:,} cells, noise may have decided the answer.")
    needs = "; ".join(f"{symptom.name} ({symptom.domain})" for symptom in model.index.asked)
    _paragraph(f"A query needs: {needs or 'no symptom'}.")


def _cells_within_noise(model: Model) -> int:
    """Count the cells whose best outcome leads by under two standard deviations of noise."""
    budget = model.training.count_budget
    variance = 2 * math.exp(-budget) / math.expm1(-budget) ** 2
    ranked = np.sort(model.counts, axis=1)
    return int(np.sum(ranked[:, -1] - ranked[:, -2] <= 2 * math.sqrt(2 * variance)))


def _paragraph(text: str) -> None:
    say(textwrap.fill(text, 80, subsequent_indent="  ", break_on_hyphens=False))


def print_answer(answer: Answer, cells: int, *, protocol: str, reuse_key: bool) -> None:
    """Print the diagnoses, then what each side sent and spent."""
    for name, value in answer.diagnosis.items():
        say(f"{name}: {value}", "bold")
    key = "a reused key" if reuse_key else "a fresh key"
    how = "in the clear" if protocol == "plain" else f"by oblivious transfer with {key}"
    say(f"\nFetched index {answer.cell:,} of {cells:,} entries {how}.")
    sides = [
        ("client", answer.upload_bytes, answer.client_seconds),
        ("server", answer.download_bytes, answer.server_seconds),
        ("server, once for the model", 0, answer.setup_seconds),
    ]
    rows = [(side, f"{sent:,}", f"{1e3 * seconds:,.3f}") for side, sent, seconds in sides]
    print_table(["", "bytes sent", "time (ms)"], rows)


def print_accuracy(scores: "pd.DataFrame", title: str) -> None:
    """Print a row for each ε and number of specializations, and a column for each utility."""
    private = scores[scores["method"] == "private"]
    rows = [
        [str(h), f"{epsilon:g}", *map(_percent, (row for _, row in same.iterrows()))]
        for (h, epsilon), same in private.groupby(["specializations", "epsilon"])
    ]
    _paragraph(f"{title}. Accuracy in %, with its 95% interval:")
    print_table(["specializations", "ε", *private["utility"].unique()], rows, label_columns=0)
    for method, (label, _) in _BASELINES.items():
        say(f"{label}: {_percent(scores[scores['method'] == method].iloc[0])}")


def _percent(row: "pd.Series") -> str:
    mean, low, high = 100 * row[["accuracy", "accuracy_low", "accuracy_high"]]
    if math.isnan(mean):
        return "past the cap"
    return f"{mean:.1f}" + (f" ({low:.1f} to {high:.1f})" if low < high else "")


def save_accuracy(scores: "pd.DataFrame", title: str, folder: Path) -> None:
    """Write `FILES`."""
    from mecsim.report.figures.style import save_figure, styled

    cells = scores.astype(object).where(scores.notna(), None)
    write_csv(folder / FILES[0], list(scores.columns), cells.itertuples(index=False))
    with styled():
        save_figure(_accuracy_figure(scores, title), folder / FILES[1])


def _accuracy_figure(scores: "pd.DataFrame", title: str) -> "Figure":
    """A panel for each utility, against whichever of ε and the specializations has more values."""
    from mecsim.report.figures.style import legend_beside, literal, new_figure

    private = scores[scores["method"] == "private"]
    across, series = sorted(_LABELS, key=lambda column: -private[column].nunique())
    panels = private.groupby("utility", sort=False)
    figure = new_figure(2.4 + 3 * len(panels), 3.4)
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (utility, panel) in zip(axes, panels, strict=True):
        _draw_curves(ax, panel, across, series)
        for method, (label, dashes) in _BASELINES.items():
            level = 100 * scores.loc[scores["method"] == method, "accuracy"].item()
            ax.axhline(level, color="0.3", linestyle=dashes, linewidth=1, label=label)
        ax.set(title=f"Utility: {utility}", xlabel=_LABELS[across])
    axes[0].set_ylabel("Accuracy (%), with 95% interval")
    legend_beside(axes[-1], *axes[-1].get_legend_handles_labels())
    figure.suptitle(literal(textwrap.fill(title, 30 + 35 * len(panels))), fontsize=10)
    return figure


def _draw_curves(ax: "Axes", panel: "pd.DataFrame", across: str, series: str) -> None:
    from mecsim.report.figures.style import COLOURS, MARKERS

    for number, (value, curve) in enumerate(panel.sort_values(across).groupby(series)):
        x = curve[across].to_numpy(float)
        mean, low, high = 100 * curve[["accuracy", "accuracy_low", "accuracy_high"]].to_numpy().T
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        label = f"ε = {value:g}" if series == "epsilon" else f"{value} specializations"
        ax.plot(x, mean, color=colour, marker=marker, label=label)
        ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    if across == "epsilon":
        ax.set_xscale("log")
        ax.minorticks_off()
    if len(ticks := sorted(panel[across].unique())) <= 7:
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
