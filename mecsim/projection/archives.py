"""NumPy archives, read with no pickle and within a size limit."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.files import require
from mecsim.model.jit.arrays import Records

MAX_MEGABYTES = 2_500


def read_arrays(path: Path) -> dict[str, Records]:
    """Return every array of an .npz file."""
    if not zipfile.is_zipfile(require(path)):
        raise InputError(f"{path}: this is not a NumPy .npz archive, or it is cut short.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            if sum(part.file_size for part in archive.zip.infolist()) <= MAX_MEGABYTES * 1e6:
                return {name: np.asarray(archive[name]) for name in archive.files}
    except (EOFError, MemoryError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        problem = str(error)
        if "pickle" in problem:
            problem = "it holds Python objects. Save text with .astype(str)"
        raise InputError(f"{path}: cannot be read: {problem}.") from None
    raise InputError(f"{path}: unpacked, it is larger than the limit of {MAX_MEGABYTES} MB.")
