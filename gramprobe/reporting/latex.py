"""A table as LaTeX, with the user's text kept as text."""

from gramprobe.reporting.parts import Marked, Table

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    # At the start of a row, these would be read as an option of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    "±": r"$\pm$",
    "\n": " ",
}


def escape(text: str | Marked) -> str:
    """Write text so that LaTeX prints it as typed, with marked stretches in bold."""
    if isinstance(text, Marked):
        return "".join(rf"\textbf{{{escape(s)}}}" if bold else escape(s) for s, bold in text.pieces)
    return "".join(_ESCAPES.get(character, character) for character in text)


def to_latex(table: Table) -> str:
    """Write a table as a `booktabs` float, with its caption and label."""
    longest = [max(len(str(cell)) for cell in column) for column in zip(*table.rows, strict=True)]
    columns = "".join(r"p{0.42\linewidth}" if length > 40 else "l" for length in longest)
    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"% Needs \usepackage{booktabs} and, for Cyrillic, \usepackage[T2A]{fontenc}.",
        r"\begin{table*}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{escape(table.title)}. {escape(table.caption)}}}",
        rf"\label{{tab:{table.name}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
