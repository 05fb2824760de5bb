"""A table of text, and its forms as HTML, CSV and LaTeX. In each, a name stays a name."""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "−": "$-$", "–": "--", "λ": r"$\lambda$", "τ": r"$\tau$", "∞": r"$\infty$"},
    "\n": " ",
}
NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell of each names the row
    highlighted: int | None = None  # a row's position

    def html(self, label: str) -> str:
        def cell(tag: str, text: str, scope: str = "") -> str:
            return f"<{tag}{f' scope={scope}' if scope else ''}>{html.escape(text)}</{tag}>"

        head = "".join(cell("th", text, "col") for text in self.header)
        body = "".join(
            f"<tr{' class=highlighted' if position == self.highlighted else ''}>"
            f"{cell('th', name, 'row')}{''.join(cell('td', text) for text in rest)}</tr>"
            for position, (name, *rest) in enumerate(self.rows)
        )
        # Focusable, so that the keyboard can scroll a table that is wider than the page.
        return (
            f'<div class="srm-sheet" tabindex="0" role="region" aria-label="{html.escape(label)}">'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        )

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in (self.header, *self.rows))
        return text.getvalue()

    def latex(self, caption: str) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(map(_latex, cells)) + r" \\"

        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            rf"\caption{{{_latex(caption)}}}",
            r"\resizebox{\linewidth}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
            *(r"\toprule", line(self.header), r"\midrule", *map(line, self.rows), r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def _inert(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    could_run = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if could_run else cell


def _latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in text)
