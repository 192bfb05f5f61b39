"""Plug-in files that compile functions of their own, and have Numba cache them."""

import runpy
import sys
from pathlib import Path

import pytest

from mecsim.experiment.plugins.script_cache import PACKAGE_PREFIX
from mecsim.experiment.plugins.scripts import Script

MINE = b"""
from numba import njit
from helpers import offset

@njit(cache=True)
def shifted(x):
    return x + offset()
"""
HELPERS = b"from numba import njit\n\n@njit\ndef offset():\n    return %d\n"


def forget():
    """Leave no more of the plug-ins than a new process would have."""
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, Script)]
    for name in [name for name in sys.modules if name.startswith(PACKAGE_PREFIX)]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    before = {name: m for name, m in sys.modules.items() if name.startswith(PACKAGE_PREFIX)}
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    yield
    sys.modules.pop("helpers", None)
    sys.modules.update(before)


def loaded(folder, offset):
    """The function's result, and whether it came from the cache."""
    files = {"mine.py": MINE, "helpers.py": HELPERS % offset}
    if folder.exists():
        (folder / "helpers.py").write_bytes(files["helpers.py"])
    function = Script(str(folder), "mine.py", files).module().shifted
    return function(10), bool(function.stats.cache_hits)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "here").mkdir()
    (tmp_path / "here" / "mine.py").write_bytes(MINE)
    return tmp_path / "here"


def test_the_cache_serves_until_an_imported_file_is_edited_or_the_folder_moves(folder):
    assert loaded(folder, 1) == (11, False)
    forget()
    assert loaded(folder, 1) == (11, True)
    forget()
    assert loaded(folder, 2) == (12, False)
    assert loaded(folder, 3) == (13, False)  # in the same process
    forget()
    assert loaded(folder.rename(folder.with_name("there")), 3) == (13, False)


def test_an_ordinary_import_of_the_file_does_not_load_the_plug_ins_entry(folder, monkeypatch):
    assert loaded(folder, 1) == (11, False)
    forget()
    monkeypatch.syspath_prepend(folder)
    function = runpy.run_path(str(folder / "mine.py"))["shifted"]
    assert (function(10), bool(function.stats.cache_hits)) == (11, False)


def test_a_worker_that_lacks_the_file_caches_all_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    absent = Path(tmp_path, "on", "another", "machine")
    assert loaded(absent, 1) == (11, False)
    forget()
    assert loaded(absent, 1) == (11, True)
