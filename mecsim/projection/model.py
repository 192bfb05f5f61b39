"""A fitted projection as plain arrays: what a device runs, and the file that holds it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import InputError
from mecsim.inputs.tables import read_table
from mecsim.model.jit.arrays import Flags, Floats
from mecsim.outputs import atomically
from mecsim.projection.archives import read_arrays
from mecsim.projection.data import as_features, column_names
from mecsim.projection.features import column_of, features_in
from mecsim.projection.kernels import project, row_blocks
from mecsim.projection.quantiser import MAX_BITS, from_codes, to_codes
from mecsim.projection.setting import METHODS

FORMAT = "mecsim-projection"
FORMAT_VERSION = 1

_HEADER = ("method", "feature_names", "classes", "gamma", "bits", "synthetic")
_ARRAYS = ("centre", "scale", "anchors", "weights", "offset", "bounds")


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedProjection:
    """Every method has this form: y = φ((x − centre) / scale)·weights + offset.

    φ is an RBF kernel against `anchors` if there are any. With no weights, y is x.
    """

    method: str
    feature_names: tuple[str, ...]
    centre: Floats
    scale: Floats
    anchors: Floats | None = None
    gamma: float | None = None
    weights: Floats | None = None
    offset: Floats | None = None
    classes: tuple[str, ...] = ()  # if there are any, the position of the largest y is sent
    bits: int | None = None
    bounds: Floats | None = None
    synthetic: bool = False  # whether it was fitted on made-up data

    @property
    def dimensions(self) -> int:
        """How many values an upload holds."""
        if self.classes:
            return 1
        return len(self.centre) if self.weights is None else int(self.weights.shape[1])

    @property
    def multiply_adds(self) -> int:
        """The work of one upload. Rescaling is free where it can be folded into the weights."""
        linear = 0 if self.weights is None else self.weights.size
        kernel = 0 if self.anchors is None else self.centre.size + self.anchors.size
        return linear + kernel + (self.dimensions if self.bits else 0)

    @property
    def exponentials(self) -> int:
        """The kernel evaluations of one upload."""
        return 0 if self.anchors is None else len(self.anchors)

    def transform(self, features: ArrayLike) -> Floats:
        """Return the values that arrive for each row. A data frame's columns match by name."""
        values = self._unrounded(features)
        if self.classes:
            return np.asarray(values.argmax(axis=1, keepdims=True), dtype=np.float64)
        if self.bits and self.bounds is not None:
            return from_codes(to_codes(values, self.bounds, self.bits), self.bounds, self.bits)
        return values.astype(np.float32).astype(np.float64)

    def encode(self, row: ArrayLike) -> Flags:
        """Return one row's message, bit by bit, most significant first."""
        values = self._unrounded([row])[0]  # type: ignore[arg-type]
        if self.classes:
            words, width = values.argmax(keepdims=True), (len(self.classes) - 1).bit_length()
        elif self.bits and self.bounds is not None:
            words, width = to_codes(values, self.bounds, self.bits), self.bits
        else:
            words, width = values.astype(np.float32).view(np.uint32), 32
        return np.asarray(words[:, None] >> np.arange(width)[::-1] & 1, dtype=bool).ravel()

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a NumPy archive of plain arrays and a JSON header."""
        if Path(path).exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or pass overwrite=True.")
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        header |= {name: getattr(self, name) for name in _HEADER}
        arrays = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        with atomically(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, header=json.dumps(header), **arrays)

    def _unrounded(self, features: ArrayLike) -> Floats:
        rows, names = as_features(self._in_order(features)), self.feature_names
        if rows.shape[1] != len(names):
            raise InputError(f"The model takes {len(names)} features, not {rows.shape[1]}.")
        if self.weights is None:
            return rows
        values = np.empty((len(rows), self.weights.shape[1]))
        for block in row_blocks(*rows.shape):
            scaled = (rows[block] - self.centre) / self.scale
            values[block] = project(scaled, self.weights, self.anchors, self.gamma)
        return values if self.offset is None else values + self.offset

    def _in_order(self, features: Any) -> Any:
        if not (given := column_names(features)):
            return features
        positions = {name: position for position, name in enumerate(given)}
        if all(name in positions for name in self.feature_names):
            return features.iloc[:, [positions[name] for name in self.feature_names]]
        table = read_table(features)  # which finds the categories behind features such as hand=left
        for name in self.feature_names:
            if not column_of(table, name):
                raise InputError(f"The model needs a column '{name}', and the data has none.")
        if len(table) < len(features):
            raise InputError("A row of the data is empty. Remove it.")
        return features_in(table, self.feature_names)


def load_model(path: Path | str) -> FittedProjection:
    """Open a model that this or an earlier release saved. Nothing in the file is run."""
    arrays = read_arrays(Path(path))
    try:
        header = json.loads(str(arrays["header"]))
        version = int(header["format_version"]) if header["format"] == FORMAT else None
    except (KeyError, TypeError, ValueError):
        version = None
    if version is None:
        raise InputError(f"{path}: this is not a model saved by 'mecsim projection fit'.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: the model has format version {version}, and this mecsim reads up to "
            f"{FORMAT_VERSION}. Upgrade mecsim."
        )
    try:
        parts = {name: header[name] for name in _HEADER}
        parts |= {name: tuple(map(str, header[name])) for name in ("feature_names", "classes")}
        parts |= {name: arrays[name].astype(np.float64) for name in _ARRAYS if name in arrays}
        model = FittedProjection(**parts)
        if _is_whole(model):
            return model
    except (IndexError, KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{path}: the model is damaged: its parts do not fit together. Fit it again.")


def _is_whole(model: FittedProjection) -> bool:
    features, kernels = len(model.feature_names), model.exponentials
    outputs = len(model.classes) or model.dimensions
    shapes = {
        "centre": (features,),
        "scale": (features,),
        "anchors": (kernels, features) if model.gamma else None,
        "weights": None if model.method == "raw" else (kernels or features, outputs),
        "offset": None if model.method == "raw" else (outputs,),
        "bounds": (2, outputs) if model.bits else None,
    }
    arrays = {name: getattr(model, name) for name in _ARRAYS}
    return (
        model.method in METHODS
        and model.bits in (None, *range(1, MAX_BITS + 1))
        and (model.gamma is None or 0 < model.gamma < np.inf)
        and shapes == {name: getattr(array, "shape", None) for name, array in arrays.items()}
        and all(np.isfinite(array).all() for array in arrays.values() if array is not None)
        and bool(model.scale.all())
    )
