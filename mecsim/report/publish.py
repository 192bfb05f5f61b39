"""Puts figures and the page into a results folder."""

import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mecsim.errors import MecsimWarning
from mecsim.experiment.running.pools import shared_out
from mecsim.experiment.storage.folder import Folder
from mecsim.experiment.storage.results import Results
from mecsim.outputs import write_bytes, write_text
from mecsim.report import page
from mecsim.report.figures import gallery
from mecsim.report.figures.style import as_file, styled

_MOST_WORKERS = 4  # each reads the tables that it draws


class _File(NamedTuple):
    name: str
    content: bytes

    def saved_in(self, folder: Folder) -> Path:
        write_bytes(path := folder.claim(self.name), self.content)
        return path


def save_picture(folder: Folder, picture: gallery.Picture, suffix: str) -> Path:
    return _file_of(picture, suffix).saved_in(folder)


@styled()
def publish(folder: Folder, results: Results, suffix: str = "png", workers: int = 1) -> list[Path]:
    """Save the usual figures and, with PNG ones, the page that holds them."""
    sketches = gallery.sketches(results)
    slowest_first = sorted(sketches, key=lambda sketch: not sketch.is_slow)
    tasks = [partial(_drawn, sketch, suffix) for sketch in slowest_first]
    parts: list[page.PagePart] = []
    with shared_out(tasks, min(workers, _MOST_WORKERS)) as drawings:
        with suppress(Exception):  # the page meets it again, once the figures are saved
            parts += list(page.sections(results)) if suffix == "png" else []
        drawn = dict(zip(slowest_first, drawings, strict=True))
    paths = []
    for file, doubts in (drawn[sketch] for sketch in sketches):
        paths += [file.saved_in(folder)] if file else []
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
    if suffix == "png":
        html = page.render(results, paths, folder.manifest.versions, parts)
        write_text(report := folder.claim("report.html"), html)
        paths.append(report)
    return paths


def _drawn(sketch: gallery.Sketch, suffix: str) -> tuple[_File | None, list[Warning | str]]:
    """With its warnings, which a worker must leave to the coordinator to give."""
    skipped: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        picture = sketch.drawn(skipped)
        file = _file_of(picture, suffix) if picture else None
    return file, [*(warning.message for warning in caught), *map(MecsimWarning, skipped)]


def _file_of(picture: gallery.Picture, suffix: str) -> _File:
    picture.figure.set_layout_engine(None)  # its labels were placed for this layout
    return _File(f"figures/{picture.name}.{suffix}", as_file(picture.figure, suffix))
