"""The look that every figure shares, and how figures are made and saved.

Drawing code takes sizes and colours from Matplotlib's settings, so that it obeys whoever set them:
`styled` for the commands, or the caller of `mecsim.plot`.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import matplotlib
import matplotlib.style
from matplotlib import font_manager, rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mecsim.errors import InputError, MecsimWarning, suggestion
from mecsim.inputs.schema import units
from mecsim.outputs import write_bytes
from mecsim.report.tables.export import latex_text

# Okabe and Ito's palette, then Tol's muted one: both are safe for colour-blind readers.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"),
    *("#882255", "#44AA99", "#332288", "#999933", "#CC6677", "#117733"),
)
MARKERS = ("o", "s", "D", "^", "v", "P", "X", "<", ">", "p", "h", "*", "d")
WIDTH, HEIGHT = 6.4, 3.8  # in inches, as are all sizes of figures
NARROW = 5  # below this, a legend has no room beside the axes

_LEAST_POINTS = 7
_INCHES = {"": 1, "in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "SimHei")
_FRAME = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "lines.markersize": 5,
}
_FILES = {
    "figure.dpi": 160,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "mecsim",
    "text.usetex": False,
}


@dataclass(frozen=True)
class Design:
    """What `mecsim plot` was asked for. None leaves a choice to mecsim."""

    width: str | None = None
    font: str | None = None
    font_size: float | None = None
    dpi: int | None = None
    style: str | None = None
    log_x: bool | None = None
    log_y: bool | None = None

    @cached_property
    def inches(self) -> float | None:
        if self.width is None:
            return None
        number, unit = units.split(self.width) or (0, "")
        if not 2 <= (inches := float(number) * _INCHES.get(unit.lower(), 0)) <= 20:
            raise InputError(
                f"--width {self.width}: give 2 to 20 inches, as in 3.5, 88mm or 252pt."
            )
        return inches


_design: ContextVar[Design | None] = ContextVar("design", default=None)


def current_design() -> Design:
    return _design.get() or Design()


@contextmanager
def styled(design: Design | None = None) -> Iterator[None]:
    """Draw in mecsim's style, or in the one already in force, and restore the user's own settings.

    It is also a decorator.
    """
    if design is None and _design.get():
        yield
        return
    design = design or Design()
    size = 8 if (design.inches or WIDTH) < NARROW else 9
    text = {"font.family": "DejaVu Sans", "font.size": size, "axes.titlesize": "medium"}
    shape = {key: rcParamsDefault[key] for key in ("figure.figsize", "axes.prop_cycle")}
    with _in_force(design, _FRAME | _FILES | text | shape):
        if design.style:
            _use_style(design.style)
        wishes = {"font.family": _font(design.font), "font.size": design.font_size}
        wishes["savefig.dpi"] = design.dpi
        rcParams.update(cast(Any, {key: wish for key, wish in wishes.items() if wish}))
        rcParams["font.family"] = [*rcParams["font.family"], *_cjk_fonts()]
        yield


@contextmanager
def callers_style(*, is_new: bool) -> Iterator[None]:
    """Draw with the caller's settings. A new figure gets mecsim's frame if they have none."""
    settings = _FRAME if is_new and not any(map(is_set, [*_FRAME, "axes.facecolor"])) else {}
    fonts = {"font.family": [*rcParams["font.family"], *_cjk_fonts()]}
    with _in_force(Design(), settings | fonts):
        yield


@contextmanager
def _in_force(design: Design, settings: Any) -> Iterator[None]:
    token = _design.set(design)
    try:
        with matplotlib.rc_context(settings):
            yield
    finally:
        _design.reset(token)


def is_set(key: Any) -> bool:
    """Whether a setting differs from Matplotlib's default."""
    return bool(rcParams[key] != rcParamsDefault[key])


def _use_style(name: str) -> None:
    try:
        matplotlib.style.use(name)
    except (OSError, ValueError, ImportError):
        hint = suggestion(name, (n for n in matplotlib.style.available if not n.startswith("_")))
        raise InputError(f"'{name}' is no Matplotlib style or style file. {hint}") from None


def _font(name: str | None) -> str | None:
    installed = {*font_manager.get_font_names(), "serif", "sans-serif", "monospace"}
    if name and name.casefold() not in map(str.casefold, installed):
        raise InputError(f"no font '{name}' is installed. {suggestion(name, sorted(installed))}")
    return name


@cache
def _cjk_fonts() -> list[str]:
    return [name for name in _CJK_FONTS if name in font_manager.get_font_names()]


def palette() -> Sequence[Any]:
    own = rcParams["axes.prop_cycle"].by_key().get("color") if is_set("axes.prop_cycle") else None
    return own or [ink() if colour == "#000000" else colour for colour in COLOURS]


def ink(strength: float = 1, colour: Any = None) -> tuple[float, float, float]:
    """The colour of text, thinned with the background's or with another."""
    background = rcParams["axes.facecolor"]
    other = to_rgb(colour or ("white" if background == "none" else background))
    red, green, blue = (
        strength * own + (1 - strength) * part
        for own, part in zip(to_rgb(rcParams["text.color"]), other, strict=True)
    )
    return red, green, blue


def readable_on(colour: Any) -> str:
    """The colour for text on a patch of another."""
    red, green, blue = to_rgb(colour)
    return "black" if 0.3 * red + 0.59 * green + 0.11 * blue > 0.5 else "white"


def stroke(share: float) -> float:
    """A line's width, as a share of the usual one."""
    return float(share * rcParams["lines.linewidth"])


def small_text() -> float:
    """The size of labels inside the axes. Journals ask for 7 points or more."""
    size = float(rcParams["font.size"])
    return max(size * 5 / 6, min(size, _LEAST_POINTS))


def literal(text: object) -> str:
    """Make a user's text safe to draw: no mathematics between dollars, no control codes."""
    plain = re.sub(r"[\x00-\x09\x0b-\x1f]", " ", str(text))
    if rcParams["text.usetex"]:
        return "\n".join(map(latex_text, plain.split("\n")))
    return plain.replace("$", r"\$") if rcParams["text.parse_math"] else plain


def chosen_width() -> float | None:
    """The width that figures must have, if the user or a style has given one."""
    from_style = float(rcParams["figure.figsize"][0]) if is_set("figure.figsize") else None
    return current_design().inches or from_style


def new_figure(width: float = WIDTH, height: float = HEIGHT) -> Figure:
    """Return a figure that needs no screen and that pyplot does not keep alive."""
    if chosen := chosen_width():
        # Text does not shrink with the figure, so its height does not either.
        width, height = chosen, height * max(chosen / width, 0.68 * rcParams["font.size"] / 8)
    return Figure(figsize=(width, height), layout="constrained")


def legend_beside(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put the legend to the right of the axes, where it covers no data."""
    ax.legend(handles, list(map(literal, labels)), loc="upper left", bbox_to_anchor=(1.01, 1))


def save_figure(figure: Figure, path: Path) -> None:
    """Save as PNG, PDF or SVG, by the path's suffix."""
    write_bytes(path, as_file(figure, path.suffix[1:]))


@styled()
def as_file(figure: Figure, suffix: str) -> bytes:
    # A figure with no layout engine has been laid out for good, and is quicker to save as it is.
    is_final = not isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)
    exact = {"savefig.bbox": "standard" if is_final or chosen_width() else "tight"}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with matplotlib.rc_context(cast(Any, exact)):
            figure.savefig(file := BytesIO(), format=suffix)
    for message in {str(warning.message) for warning in caught}:
        if "missing from font" in message:
            message = "No installed font draws some names in the figures. Install Noto Sans CJK."
        warnings.warn(message, MecsimWarning, stacklevel=2)
    return file.getvalue()
