"""A few devices over a span of time: what happened, beside what the node sees of it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mecsim.experiment.analysis.selection import Where
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures import fitting
from mecsim.report.figures.style import NARROW, ink, literal, new_figure, palette, stroke
from mecsim.report.figures.timeline_scenes import MARGIN, Scene, Time, chosen_scenes

_MAX_TRACKS = 4  # side by side in a device's lane; any more tasks are drawn over one another
_TRACK_INCHES, _LEAST_LANE_INCHES = 0.085, 0.2
_MAX_TYPES_NAMED = 10
_NARROWEST_UPLOAD = 0.015  # of the span; any less, and a hollow bar looks like a full one
_STEPS = (
    *("arrival", "waiting", "computing", "queued at the node", "run at the node"),
    *("deadline", "missed", "fake upload"),
)


def timeline_of(
    results: Results,
    devices: Sequence[int] | None = None,
    start: Time = None,
    span: Time = None,
    replication: int = 0,
    where: Where = None,
) -> Figure:
    scenes = chosen_scenes(results, devices, start, span, replication, where)
    scale = results.glossary.scale("time_s", [scenes.span])
    rows = [
        _in_tracks(scene, scenes.start, scenes.span, scale.factor) for scene in scenes.by_policy
    ]
    types = [str(name) for name in results.types["type"].unique()]
    colours = dict(zip(types, cycle(_colours_for_types())))

    text = rcParams["font.size"] / 8
    heights = [
        len(scene.devices) * max(_TRACK_INCHES * _most_tracks(own), _LEAST_LANE_INCHES) * text
        for scene, own in zip(scenes.by_policy, rows, strict=True)
    ]
    heights = [max(height, 0.6 * text) for height in heights]
    figure = new_figure()
    figure.set_figheight(sum(heights) + (0.55 + 0.3 * len(heights)) * text)
    sizes = {"height_ratios": heights, "width_ratios": (3, 2)}
    grid = figure.subplots(len(rows), 2, sharex=True, squeeze=False, gridspec_kw=sizes)
    legend: fitting.Entries = {}
    parting = "\n" if figure.get_figwidth() < NARROW else " "
    for (truth, seen), scene, own in zip(grid, scenes.by_policy, rows, strict=True):
        legend |= _draw_what_happened(truth, own, colours)
        _draw_what_is_seen(seen, own, colours)
        truth.set_title(literal(f"{scene.policy}:{parting}what happened"))
        seen.set_title(f"what the{parting}node sees")
        _draw_lanes(truth, seen, scene.devices)
    grid[0, 0].set_xlim(np.array([-MARGIN, 1]) * scale(scenes.span))
    grid[0, 0].xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    label = f"Time after {scenes.start:.9g} s ({scale.unit})"
    figure.supxlabel(literal(label), fontsize=rcParams["axes.labelsize"])

    legend = {name: legend[name] for name in _STEPS if name in legend}
    legend |= _legend_of_types(pd.concat(rows), colours)
    if legend:
        fitting.add_figure_legend(figure, legend, scenes.fixed and f"At {scenes.fixed}")
    fitting.fit_text(list(grid.flat))
    return figure


def _colours_for_types() -> list[Any]:
    """Ink and its greys are kept for the other steps."""
    return [c for c in palette() if c not in (ink(), "#999999")] or list(palette())


def _in_tracks(scene: Scene, start: float, span: float, factor: float) -> pd.DataFrame:
    """The tasks and the fakes, with times as they are drawn, and a height `y` for each."""
    tasks = scene.tasks
    offloaded = tasks["run_by"].notna() & (tasks["upload_s"] > 0)
    answered = tasks["outcome"].eq("offload") | tasks["lateness_s"].notna()
    ends = tasks["time_s"] + tasks["elapsed_s"].fillna(0)
    queued = tasks["upload_end_s"] + tasks["backhaul_s"] / np.where(answered, 2, 1)
    queued = queued.where(offloaded)
    times = {
        "arrival": tasks["time_s"],
        "deadline": tasks["time_s"] + tasks["deadline_s"],
        "end": ends,
        "missed": ends.where(tasks["miss_reason"].notna()),
        "queued": queued,
        "served": queued + tasks["node_wait_s"],
        "done": queued + tasks["node_wait_s"] + tasks["node_compute_s"],
    }
    fakes = scene.fakes.dropna(subset="upload_start_s").assign(is_fake=True)
    rows = pd.concat([tasks.assign(**times, is_fake=False), fakes], ignore_index=True)
    drawn = [*times, "compute_start_s", "compute_end_s", "upload_start_s", "upload_end_s"]
    narrowest = rows["upload_start_s"] + _NARROWEST_UPLOAD * span
    rows["upload_end_s"] = np.maximum(rows["upload_end_s"], narrowest)
    rows[drawn] = (rows[drawn] - start) * factor
    rows = rows.assign(first=rows[drawn].min(axis=1), last=rows[drawn].max(axis=1))
    rows = rows.sort_values("first", kind="stable")
    rows["lane"] = rows["device"].map({device: n for n, device in enumerate(scene.devices)})
    rows["track"] = 0
    for _, own in rows.groupby("lane"):
        rows.loc[own.index, "track"] = _tracks(own["first"].to_numpy(), own["last"].to_numpy())
    rows["height"] = 0.86 / max(_most_tracks(rows), 2)
    rows["y"] = rows["lane"] + (rows["track"] - (_most_tracks(rows) - 1) / 2) * rows["height"]
    return rows.astype({"type": str})


def _tracks(firsts: Floats, lasts: Floats) -> list[int]:
    """For each interval in order: the first track that is free, or else the soonest to be."""
    free_from, chosen = np.full(_MAX_TRACKS, -np.inf), []
    for first, last in zip(firsts, lasts, strict=True):
        free = free_from <= first + 1e-6 * (last - first)
        chosen.append(int(free.argmax() if free.any() else free_from.argmin()))
        free_from[chosen[-1]] = max(last, free_from[chosen[-1]])
    return chosen


def _most_tracks(rows: pd.DataFrame) -> int:
    return int(rows["track"].to_numpy().max(initial=0)) + 1


def _draw_what_happened(
    ax: Axes, rows: pd.DataFrame, colours: Mapping[str, Any]
) -> fitting.Entries:
    real, fakes = rows[~rows["is_fake"]], rows[rows["is_fake"]]
    on_air, size = ("upload_start_s", "upload_end_s"), rcParams["lines.markersize"]
    lines: dict[str, Any] = {"linewidth": stroke(0.5), "zorder": 1}
    ax.hlines(real["y"], real["end"], real["deadline"], [ink(0.2)], **lines)
    waiting = ax.hlines(real["y"], real["arrival"], real["end"], [ink(0.8)], **lines)
    is_ever_idle = (real[["device_wait_s", "backhaul_s", "answer_s"]] > 0).any(axis=None)
    computing = _bars(ax, real, ("compute_start_s", "compute_end_s"), 0.95, ink(0.3))
    _bars(ax, real, on_air, 0.7, colours)
    drawn: dict[str, Artist | None] = {
        "waiting": waiting if is_ever_idle else None,
        "computing": computing,
        "fake upload": _bars(ax, fakes, on_air, 0.7, colours, is_hollow=True),
        "queued at the node": _bars(ax, real, ("queued", "served"), 0.4, ink(0.55)),
        "run at the node": _bars(ax, real, ("served", "done"), 0.7, ink()),
        "deadline": _marks(ax, real, "deadline", marker="|", markersize=1.4 * size, color=ink(0.6)),
        "arrival": _marks(ax, real, "arrival", marker=".", markersize=size, color=ink()),
        "missed": _marks(ax, real, "missed", marker="x", markersize=size, color=ink()),
    }
    return {name: handle for name, handle in drawn.items() if handle}


def _draw_what_is_seen(ax: Axes, rows: pd.DataFrame, colours: Mapping[str, Any]) -> None:
    """In the order of the air, so that not even the overlaps tell a fake."""
    uploads = rows.assign(y=rows["lane"], height=0.5).sort_values("upload_start_s")
    _bars(ax, uploads, ("upload_start_s", "upload_end_s"), 1, colours)


def _bars(
    ax: Axes,
    rows: pd.DataFrame,
    ends: tuple[str, str],
    thickness: float,
    colour: Any,
    *,
    is_hollow: bool = False,
) -> Artist | None:
    """Return a handle for the legend, if there are any. A mapping gives the colour by type."""
    rows = rows[rows[ends[1]] > rows[ends[0]]]
    if rows.empty:
        return None
    (left, right), half = (rows[end] for end in ends), rows["height"] * thickness / 2
    low, high = rows["y"] - half, rows["y"] + half
    corners = np.array([[left, low], [left, high], [right, high], [right, low]], float)
    by_type = isinstance(colour, Mapping)
    faces = [colour[name] for name in rows["type"]] if by_type else [colour]
    # The outline parts bars that touch, and keeps the shortest visible.
    look: dict[str, Any] = {"facecolor": faces, "linewidth": stroke(0.3)}
    look["edgecolor"] = [ink(0.35, face) for face in faces]
    if is_hollow:
        look = {"facecolor": "none", "edgecolor": faces, "linewidth": stroke(0.6)}
    ax.add_collection(PolyCollection(list(corners.transpose(2, 0, 1)), zorder=2, **look))
    face = "none" if by_type else colour
    return Patch(facecolor=face, edgecolor=ink(0.6), linewidth=look["linewidth"])


def _marks(ax: Axes, rows: pd.DataFrame, time: str, **look: Any) -> Artist | None:
    if rows[time].isna().all():
        return None
    return ax.plot(rows[time], rows["y"], linestyle="none", zorder=3, **look)[0]


def _draw_lanes(truth: Axes, seen: Axes, devices: Sequence[int]) -> None:
    lanes = np.arange(len(devices))
    truth.set_yticks(lanes, list(map(str, devices)))
    truth.set_ylabel("Device")
    seen.set_yticks(lanes, ["?"] * len(devices))
    for ax in (truth, seen):
        ax.set_ylim(len(devices) - 0.5, -0.5)
        ax.grid(False)
        ax.tick_params(axis="y", length=0)
        for lane in lanes[::2]:
            ax.axhspan(lane - 0.5, lane + 0.5, color=ink(0.05), linewidth=0, zorder=0)


def _legend_of_types(rows: pd.DataFrame, colours: Mapping[str, Any]) -> fitting.Entries:
    sent = set(rows.loc[rows["upload_start_s"].notna(), "type"])
    if len(sent) > _MAX_TYPES_NAMED:
        return {"upload, coloured by type": Patch(color=next(iter(colours.values())))}
    return {f"upload: {name}": Patch(color=own) for name, own in colours.items() if name in sent}
