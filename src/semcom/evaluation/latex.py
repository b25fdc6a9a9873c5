"""Results as a LaTeX table, which needs the `booktabs` package."""

import re
from collections.abc import Sequence

from semcom.evaluation.rows import Result, cells

_SPELT_OUT = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "²": "$^2$", "°": r"$^\circ$"}
    # At the start of a row, these would be read as an argument of the line break before it.
    | {"[": "{[}", "*": "{*}"}
)
_WORDED_COLUMNS = ("system", "side information", "channel")


def _typeset(cell: str) -> str:
    return re.sub(r"^-(?=\d)", "$-$", cell.translate(_SPELT_OUT))


def latex_table(rows: Sequence[Result]) -> str:
    """A `tabular` with one line for each row, to be put in a paper with `\\input`."""
    header, *body = cells(rows)
    alignment = "".join("l" if name in _WORDED_COLUMNS else "r" for name in header)
    top, *lines = (" & ".join(map(_typeset, line)) + r" \\" for line in [header, *body])
    return "\n".join(
        [
            "% Needs \\usepackage{booktabs}. Each score is given with the larger side of its 95% interval.",
            f"\\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            top,
            r"\midrule",
            *lines,
            r"\bottomrule",
            "\\end{tabular}\n",
        ]
    )
