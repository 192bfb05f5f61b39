"""Puts figures and the page into a results folder."""

import warnings
from pathlib import Path

from mecsim.errors import MecsimWarning
from mecsim.experiment.storage.folder import Folder
from mecsim.experiment.storage.results import Results
from mecsim.outputs import write_text
from mecsim.report import page
from mecsim.report.figures import gallery
from mecsim.report.figures.style import save_figure, styled


def save_picture(folder: Folder, picture: gallery.Picture, suffix: str) -> Path:
    path = folder.claim(f"figures/{picture.name}.{suffix}")
    picture.figure.set_layout_engine(None)  # its labels were placed for this layout
    save_figure(picture.figure, path)
    return path


@styled()
def publish(folder: Folder, results: Results, suffix: str = "png") -> list[Path]:
    """Save the usual figures and, with PNG ones, the page that holds them."""
    skipped: list[str] = []
    paths = [save_picture(folder, picture, suffix) for picture in gallery.usual(results, skipped)]
    for reason in skipped:
        warnings.warn(reason, MecsimWarning, stacklevel=2)
    if suffix == "png":
        html = page.render(results, paths, folder.manifest.versions)
        write_text(report := folder.claim("report.html"), html)
        paths.append(report)
    return paths
