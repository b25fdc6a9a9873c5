"""Results as a LaTeX table, which needs the `booktabs` and `graphicx` packages."""

import re
from collections.abc import Iterable, Sequence

from semcom.evaluation.rows import Result, cells

# pdfLaTeX stops at a Greek letter, and names such as "λ = 3" are common.
_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta", "η": "eta"}
_GREEK |= {"θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi", "π": "pi"}
_GREEK |= {"ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi", "χ": "chi", "ψ": "psi", "ω": "omega"}
_GREEK |= {letter.upper(): _GREEK[letter].removeprefix("var").title() for letter in "γδθλξπσυφψω"}
_SPELT_OUT = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "²": "$^2$", "°": r"$^\circ$"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
    # At the start of a row, these would be read as an argument of the line break before it.
    | {"[": "{[}", "*": "{*}"}
)
_WORDED_COLUMNS = ("system", "side information", "channel")
_IN_EVERY_ROW = ("system", "side information", "SNR dB")


def _typeset(cell: str) -> str:
    return re.sub(r"^-(?=\d)", "$-$", cell.translate(_SPELT_OUT))


def _row(line: Iterable[str]) -> str:
    return " & ".join(map(_typeset, line)) + r" \\"


def latex_table(rows: Sequence[Result]) -> str:
    """A `tabular` with one line for each row, to be put in a paper with `\\input`.

    To save width, a condition that all rows share is stated once, below them. If the table is still wider than the
    text around it, it is scaled to fit.
    """
    scores = {name for row in rows for name in row.scores}
    columns, shared = [], []
    for name, *values in zip(*cells(rows), strict=True):
        if name in scores or name in _IN_EVERY_ROW or len(set(values)) != 1:
            columns.append([name, *values])
        elif values[0]:
            shared.append(f"{name}: {values[0]}")
    alignment = "".join("l" if name in _WORDED_COLUMNS else "r" for name, *_ in columns)
    top, *lines = map(_row, zip(*columns, strict=True))
    note = "; ".join([*shared, "±: the larger side of the 95% interval"])
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            top,
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\noindent{{\footnotesize {_typeset(note)}\par}}" "\n",
        ]
    )
