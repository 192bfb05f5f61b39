"""The colour, marker and dashes by which each policy is known in every figure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, cast

from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D
from matplotlib.typing import FillStyleType

from mecsim.experiment.storage.results import Results
from mecsim.inputs.schema.scenario import default_label
from mecsim.report.figures.style import MARKERS, ink, is_set, palette, stroke

# Matplotlib's name for it, (points, 1, angle) for a star, or its corners.
Marker = str | tuple[Any, ...]

_HOURGLASS = ((-1, 1), (1, 1), (-1, -1), (1, -1), (-1, 1))
_BOW_TIE = tuple((y, x) for x, y in _HOURGLASS)

# Okabe and Ito's colours go to the policies that meet most often. No marker is used twice.
BUILT_IN: dict[str, tuple[str, Marker]] = {
    "greedy": ("#0072B2", "o"),
    "pcosa": ("#D55E00", "s"),
    "cover": ("#009E73", "D"),
    "baseline": ("#E69F00", "^"),
    "random": ("#CC79A7", "v"),
    "offload": ("#56B4E9", "P"),
    "fastest": ("#000000", "X"),
    "local": ("#999999", "<"),
    "unison": ("#882255", ">"),
    "metronome": ("#332288", "p"),
    "bundle": ("#999933", "*"),
    "opportunistic": ("#44AA99", "h"),
    "weighted": ("#CC6677", "d"),
    "lyapunov": ("#117733", (4, 1, 0)),
    "partial": ("#AA4499", (6, 1, 0)),
    "joint": ("#8C510A", (4, 1, 45)),
    "lodco": ("#EE3377", _HOURGLASS),
    "geofence": ("#661100", "H"),
    "blur": ("#6699CC", (8, 1, 0)),
    "heft": ("#225555", _BOW_TIE),
}
DASHES = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (9, 3)))

# For users' policies and for the values of a key. No built-in policy has any of them.
_SPARE_COLOURS = ("#7B3FE4", "#B8860B", "#00A0C6", "#C1121F", "#4D6A7F", "#E020D0", "#5FA800")
# These tell apart points that no line joins.
_FILLS: tuple[FillStyleType, ...] = ("full", "none", "left", "right", "top", "bottom")
_SHADES = (0, -0.4, 0.35, -0.65, 0.5, -0.2)  # towards the text's colour, or the background's


@dataclass(frozen=True)
class Look:
    """Several entries may use one built-in policy. They are its variants, and keep its marker."""

    colour: Any
    marker: Marker
    variant: int = 0
    variants: int = 1

    def of_points(self) -> dict[str, Any]:
        return {key: value for key, value in self.of_curve().items() if key != "linestyle"}

    def of_curve(self, number: int = 0) -> dict[str, Any]:
        """For one of the policy's curves, which a swept key's values tell apart."""
        turn = (self.variant + number * self.variants) % len(_FILLS)
        look: dict[str, Any] = {
            "color": self.colour,
            "marker": self.marker,
            "fillstyle": _FILLS[turn],
        }
        if self.marker == "*" or isinstance(self.marker, tuple):  # stars look smaller than they are
            larger = Affine2D().scale(1.2 if self.marker in (_HOURGLASS, _BOW_TIE) else 1.7)
            look["marker"] = MarkerStyle(cast(Any, self.marker), _FILLS[turn], larger)
            look["markeredgewidth"] = stroke(0.4)
        if turn > 1 and isinstance(self.marker, tuple):  # Matplotlib cannot half fill these
            look["markerfacecolor"] = ink((turn - 1) / 4)
        return look | {"linestyle": DASHES[(self.variant + number) % len(DASHES)]}


def looks_of(results: Results) -> dict[str, Look]:
    """Each policy's look, by its name in the results."""
    names = list(results.runs["policy"].unique())
    uses = {
        entry.get("label") or default_label(entry["use"]): _built_in_name(entry["use"])
        for entry in results.scenario["policies"]
    }
    taken = [BUILT_IN[use][1] for use in uses.values() if use]
    markers = [marker for marker in MARKERS[::-1] if marker not in taken] or MARKERS
    own, looks = [name for name in names if not uses.get(name)], {}
    for name in names:
        if use := uses.get(name):
            family = [other for other in names if uses.get(other) == use]
            family.sort(key=lambda other: other.lower() != use)
            looks[name] = _variant(use, family.index(name), len(family))
        else:
            looks[name] = spare_look(own.index(name), markers)
    if is_set("axes.prop_cycle"):  # the user's own colours may be few, so they are taken in order
        return {name: replace(looks[name], colour=c) for name, c in zip(names, cycle(palette()))}
    return looks


def spare_look(number: int, markers: Sequence[str] = MARKERS) -> Look:
    """One of the looks that no built-in policy has."""
    colours = palette() if is_set("axes.prop_cycle") else _SPARE_COLOURS
    lap, place = divmod(number, len(markers))
    return Look(colours[number % len(colours)], markers[place], lap)


def _built_in_name(use: object) -> str | None:
    """What counts is the code that runs, since a label may be anything."""
    place, _, name = str(use).rpartition(":")
    is_ours = not place or f"{place}.".startswith("mecsim.policies.")
    return name.lower() if is_ours and name.lower() in BUILT_IN else None


def _variant(use: str, variant: int, variants: int) -> Look:
    colour: Any
    (colour, marker), shade = BUILT_IN[use], _SHADES[variant % len(_SHADES)]
    if colour == "#000000":  # it follows the text's colour, and can only be made fainter
        colour = ink(1 - 0.11 * (2 * variant % 7))
    elif shade < 0:
        colour = ink(-shade, colour)
    elif shade > 0:
        colour = tuple(
            (1 - shade) * a + shade * b for a, b in zip(ink(0, colour), ink(0), strict=True)
        )
    return Look(colour, marker, variant, variants)
