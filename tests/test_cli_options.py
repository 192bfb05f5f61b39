"""What any command is expected to answer."""

import tomllib

import pytest
from conftest import ROOT


def test_the_version_is_the_projects(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    done = cli("--version")
    assert (done.status, done.out) == (0, f"mecsim {version}\n")


@pytest.mark.parametrize("command", ["", "run", "plot", "diagnosis", "projection apply"])
def test_help_has_its_short_form(cli, command):
    done = cli(*command.split(), "-h")
    assert done.status == 0
    assert done.out.startswith(f"Usage: mecsim {command}")
