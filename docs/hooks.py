"""MkDocs hooks that make a site of the pages as GitHub shows them, which needs no network."""

import html
import json
import logging
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parent.parent
PAGES = ("*.md", "docs/*.md", "docs/*.css", "results/figures/*")
LISTINGS = ("LICENSE", "CITATION.cff", "scenarios/**/*.yaml", "examples/**/*.yaml", "examples/*.py")
API = {
    "mecsim": "",
    "mecsim.plot": "",
    # The policies' methods are private, and their `__all__` has only classes.
    "mecsim.policies": """    options: {filters: ["^[A-Z][a-z]"]}

::: mecsim.policies.heft_schedule
    options: {show_root_heading: true, show_root_full_path: false}
""",
    "mecsim.gym": "",
    "mecsim.grouping": "",
    "mecsim.diagnosis": "",
    "mecsim.projection": "",
}
PROMISE = "[Commands and Python](../docs/interface.md) says which names later releases will keep."
FORMULA = re.compile(r'<(span|div) class="arithmatex">(.*?)</\1>', re.DOTALL)
FUNCTION = re.compile(r"<mi>(exp|lg|ln|log)</mi>")
WORKER = "search/worker.js"

log = logging.getLogger("mkdocs.hooks")


class Listing(File):
    """A file that pages link to, shown as a page, since a browser would download it."""

    def __init__(self, path, config):
        super().__init__(path, None, config.site_dir, False, dest_uri=f"{path}.html")
        self.inclusion = InclusionLevel.NOT_IN_NAV
        language = {".py": "python", ".yaml": "yaml"}.get(Path(path).suffix, "text")
        text = (ROOT / path).read_text("utf-8")
        self.content_string = (
            f"---\nsearch: {{exclude: true}}\n---\n# {path}\n\n````{language}\n{text}````\n"
        )

    def is_documentation_page(self):
        return True


def found(patterns):
    return sorted(p.relative_to(ROOT).as_posix() for each in patterns for p in ROOT.glob(each))


def on_config(config):
    # In place of a script that the offline plugin would fetch from another host.
    config.extra["polyfills"] = [WORKER]


def on_files(files, config):
    """Lays the site out like the repository, so that the same relative links work in both."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    pages = [File(path, str(ROOT), config.site_dir, False) for path in found(PAGES)]
    listings = [Listing(path, config) for path in found(LISTINGS)]
    api = [api_page(module, config) for module in API]
    return Files([*theme, *pages, *listings, *api, search_worker(theme, config)])


def api_page(module, config):
    """Shows the names in the module's `__all__`. A search puts the written pages first."""
    content = (
        f"---\nsearch: {{boost: 0.2}}\n---\n# {module}\n\n{PROMISE}\n\n::: {module}\n{API[module]}"
    )
    return File.generated(config, f"api/{module}.md", content=content)


def search_worker(theme, config):
    """A page opened from a file may start a worker from a string, but not from another file."""
    [worker] = (file for file in theme if re.search(r"workers/search\..*\.js$", file.src_uri))
    blob = f"URL.createObjectURL(new Blob([{json.dumps(worker.content_string)}]))"
    script = f"Worker = class extends Worker {{ constructor() {{ super({blob}) }} }}"
    return File.generated(config, WORKER, content=script)


def on_page_content(content, page, **_):
    """Turns formulas into MathML, which browsers draw with no script."""

    def mathml(match):
        tag, latex = match[1], html.unescape(match[2])
        formula = convert(latex, display="block" if tag == "div" else "inline")
        for command in re.findall(r"\\[a-zA-Z]+", formula):
            log.warning(f"{page.file.src_uri}: a formula has the unknown command {command}")
        # The converter leaves no space around a function's name, so b ln 2 would read bln2.
        formula = FUNCTION.sub(r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', formula)
        return f'<{tag} class="formula">{formula}</{tag}>'

    return FORMULA.sub(mathml, content)
