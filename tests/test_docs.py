"""The manual runs, links and says what the code says."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

import mecsim

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(python|sh|\w+ title="(.*?)")\n(.*?)^```', re.MULTILINE | re.DOTALL)
# A call of mecsim in which a shell would only split the words and take off the quotes.
PLAIN_COMMAND = re.compile(r"""mecsim (?:[\w ./=,:-]|"[^"$`\\]*"|'[^']*')*""")
# These get a real shell and real workers. The others save the seconds that those take to start.
FIRST_PAGES = ("README.md", "tutorial.md")


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_the_examples_run(cli, monkeypatch, page):
    cli("examples")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if page.name not in FIRST_PAGES:
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    namespace = {"__name__": "__main__"}
    for language, file_name, code in BLOCK.findall(text_of(page)):
        lines = code.replace("\\\n", "").splitlines()
        if file_name:
            Path(file_name).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif page.name not in FIRST_PAGES and all(map(PLAIN_COMMAND.fullmatch, lines)):
            for line in lines:
                result = cli(*shlex.split(line)[1:])
                assert result.status == 0, result.err
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


def test_links_lead_somewhere_and_every_figure_is_shown():
    linked = set()
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
            linked.add(path := (page.parent / target).resolve() if target else page)
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]
    assert {*ROOT.glob("results/figures/*"), *PAGES[1:]} <= linked


def test_the_guide_lists_every_scenario():
    guide = text_of(ROOT / "docs" / "guide.md")
    for path in [*ROOT.glob("scenarios/**/*.yaml"), *ROOT.glob("examples/*.yaml")]:
        assert f"(../{path.relative_to(ROOT).as_posix()})" in guide


def test_the_generated_tables_are_current():
    for path, text in runpy.run_path(ROOT / "docs" / "generate.py")["pages"]():
        assert text_of(path) == text, "run make reference"


def test_every_public_name_is_listed():
    page = text_of(ROOT / "docs" / "interface.md")
    for name in (*mecsim.__all__, *mecsim.policies.__all__):
        assert re.search(rf"`{name}\b", page), name
    page = text_of(ROOT / "docs" / "extending.md")
    for kind in (mecsim.Window, mecsim.Context, mecsim.Outcomes, mecsim.Decision, mecsim.Run):
        for name in (*dir(kind), *getattr(kind, "__annotations__", ())):
            assert name.startswith("_") or re.search(rf"`{name}\b", page), name


def test_pages_that_comments_and_messages_name_exist():
    sources = [*ROOT.glob("scenarios/**/*.yaml"), *ROOT.glob("mecsim/**/*.py")]
    named = {
        page
        for source in [*sources, *ROOT.glob("examples/*.*")]
        for page in re.findall(r"docs/\w+\.md", source.read_text(encoding="utf-8"))
    }
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []
