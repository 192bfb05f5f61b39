import gc
from pathlib import Path
from types import SimpleNamespace

import pytest

from mecsim.cli import main

ROOT = Path(__file__).parent.parent


def pytest_collection_finish():
    """Spare Python's collector the libraries and the tests, which it would search many times."""
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not ship (see CONTRIBUTING.md)."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `mecsim ...` in an empty folder at 80 columns; returns .status, .out and .err."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def invoke(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return invoke
