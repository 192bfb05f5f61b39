"""A table as LaTeX, Markdown or CSV. Users' text stays text in each."""

import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence

from mecsim.errors import MecsimWarning
from mecsim.experiment.analysis.intervals import Estimate
from mecsim.experiment.analysis.summary_table import Field, Table
from mecsim.outputs import put_csv

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_IN_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        # After the \\ that ends a row, these would be read as its options.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        **{
            letter: f"$\\{name.title() if letter.isupper() else name}$"
            for letter in _GREEK
            for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
        },
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r'\texttt{"}',
        "µ": r"$\mu$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        "₀": "$_0$",
    }
)
_BEYOND_PDFLATEX = re.compile("[^ -ÿ–—‘’“”…]")


def latex_text(text: str) -> str:
    return re.sub(r"([-'])(?=\1)", r"\1{}", _one_line(text).translate(_IN_LATEX))


def as_latex(table: Table, notes: Sequence[str]) -> str:
    """A `tabular` that has booktabs' rules if that package is loaded, and needs none."""

    def row(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    units = [latex_text(f"({field.unit})") if field.unit else "" for field in table]
    lines = [
        *(f"% {_one_line(note)}" for note in notes),
        "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        rf"\begin{{tabular}}{{{''.join('l' if field.is_label else 'r' for field in table)}}}",
        r"\toprule",
        row([latex_text(field.heading) for field in table]),
        *([row(units)] if any(units) else []),
        r"\midrule",
        *(body := list(map(row, _rows(table, _latex_cell)))),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if odd := _BEYOND_PDFLATEX.search("".join([*body, lines[len(notes) + 3]])):
        doubt = f"pdfLaTeX may have no '{odd[0]}'. Use XeLaTeX or LuaLaTeX, with a font that has."
        warnings.warn(doubt, MecsimWarning, stacklevel=2)
    return "\n".join(lines) + "\n"


def as_markdown(table: Table, notes: Sequence[str]) -> str:
    def text(cell: object) -> str:
        special = r"[\\`*_\[\]<>|$&~#!]" if isinstance(cell, str) else r"[*<>]"
        return re.sub(special, r"\\\g<0>", _one_line(str(cell)))

    rules = [":--" if field.is_label else "--:" for field in table]
    rows = [[text(field.title) for field in table], rules, *_rows(table, text)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, *(f"\n{text(note)}" for note in notes)]) + "\n"


def as_csv(table: Table, notes: Sequence[str]) -> str:
    """An interval's ends get columns of their own, so that every figure is a number."""
    columns = [column for field in table for column in _csv_columns(field)]
    rows = zip(*(cells for _, cells in columns), strict=True)
    put_csv(text := io.StringIO(), [title for title, _ in columns], rows)
    return text.getvalue()


FORMATS = {"latex": as_latex, "markdown": as_markdown, "csv": as_csv}


def _rows(table: Table, write: Callable[[str | Estimate], str]) -> Iterator[tuple[str, ...]]:
    return zip(*(map(write, field.cells) for field in table), strict=True)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _latex_cell(cell: str | Estimate) -> str:
    if isinstance(cell, str):
        return latex_text(cell)
    if not cell.mean:
        return "--"
    text = "{>}" * cell.is_lower_bound + cell.mean
    if cell.low:
        text += rf" \pm {cell.half}" if cell.half else rf"\,[{cell.low}, {cell.high}]"
    text = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", text)
    return f"${text}$" + r"\rlap{$^*$}" * cell.starred


class _Figure:
    """A number with its digits as they are, which a CSV file does not take for a formula."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _csv_columns(field: Field) -> Iterator[tuple[str, Sequence[object]]]:
    cells = [cell for cell in field.cells if isinstance(cell, Estimate)]
    if not cells:
        yield field.title, field.cells
        return
    yield field.title, [_Figure(cell.mean) for cell in cells]
    if any(cell.low for cell in cells):
        for end in ("low", "high"):
            title = field._replace(heading=f"{field.heading} {end}").title
            is_open = (cell.is_lower_bound and end == "high" for cell in cells)
            ends = (getattr(cell, end) or cell.mean for cell in cells)
            yield title, [_Figure("" if no else own) for no, own in zip(is_open, ends, strict=True)]
    if any(cell.starred for cell in cells):
        yield "above 1/k", [cell.starred for cell in cells]
    if any(cell.is_lower_bound for cell in cells):
        yield f"{field.heading} is a lower bound", [cell.is_lower_bound for cell in cells]
