"""Scales and ticks that suit an axis's values."""

import warnings

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from mecsim.errors import MecsimWarning
from mecsim.experiment.analysis.glossary import Scale
from mecsim.report.figures.fitting import name
from mecsim.report.figures.style import current_design, literal

_MAX_NAMES = 24
WIDE = 25  # the largest value over the smallest, from which an axis is logarithmic


def name_ticks(axis: Axis, names: list[str]) -> None:
    """Name the positions 0, 1, …, or as many of them as anyone would read."""
    positions = range(0, len(names), len(names) // (_MAX_NAMES + 1) + 1)
    axis.set_ticks(positions, [name(names[position]) for position in positions])


def fit_axis(
    axis: Axis,
    values: ArrayLike,
    shown: Scale,
    *,
    swept: bool = False,
    linear: bool = False,
    log: bool | None = None,
) -> None:
    """Label an axis, and make it logarithmic if that is asked for or its values range widely.

    `log` settles that, whatever was asked for.
    """
    axis.set_label_text(literal(shown.label))
    values = np.unique(values)
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    wish = current_design().log_x if isinstance(axis, XAxis) else current_design().log_y
    wish = wish if log is None else log
    if wish and len(positive) < len(values):
        effect = "those are left out" if len(positive) else "it stays linear"
        doubt = f"The axis of {shown.label} has values that no logarithm shows, so {effect}."
        warnings.warn(doubt, MecsimWarning, stacklevel=2)
    if wish is None and len(values) == len(positive) > 0:
        evenly_spaced = swept and len(values) > 2 and np.ptp(np.diff(values)) < 1e-6 * values[-1]
        is_wide = shown.unit not in ("%", "dB") and values[-1] > WIDE * values[0]
        wish = is_wide and not (evenly_spaced or linear)
    if wish and len(positive):
        (axis.axes.set_xscale if isinstance(axis, XAxis) else axis.axes.set_yscale)("log")
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if positive[-1] < 300 * positive[0] else (1,))
        )
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    elif swept and (values % 1 == 0).all():
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    elif list(values) == [0] or (shown.unit == "%" and list(values) == [100]):
        _start_at_zero(axis, 1.04 * values[0] or 1)


def _start_at_zero(axis: Axis, top: float) -> None:
    """Matplotlib would centre the one value, and so show shares and times that cannot be."""
    (axis.axes.set_xlim if isinstance(axis, XAxis) else axis.axes.set_ylim)(0, top)
    for line in axis.axes.lines:  # they may lie on the frame, which would cut them in half
        line.set(clip_on=False, in_layout=False, zorder=line.get_zorder() + 1)
