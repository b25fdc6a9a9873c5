"""Telling a graph file's format from its name, its first line and its comments."""

import re
from pathlib import Path

from semcom.errors import SemcomError, require
from semcom.files import display_name
from semcom.graph.options import Format

COMMENT = re.compile(r"""\s*"?([#%]+([\s,;]|$)|##|%%)""")
"""The start of a comment line. A hashtag is a term."""

_COMPRESSED = (".gz", ".xz", ".bz2")
_ENDINGS: dict[str, Format] = {
    ".graphml": "graphml",
    ".xml": "graphml",
    ".gexf": "gexf",
    ".gml": "gml",
    ".npz": "npz",
    ".adjlist": "adjlist",
    ".adj": "adjlist",
    ".multiline_adjlist": "adjlist",
    ".mtx": "mtx",
    ".mm": "mtx",
    ".net": "pajek",
    ".paj": "pajek",
    ".pajek": "pajek",
}
_UNREAD_ENDINGS = re.compile(
    r"\.(xlsx?|ods|json|jsonl|jsonld|zip|tar|pkl|gpickle|parquet|npy|mat|dot|gv|ttl|nt|rdf|owl|obo|"
    r"metis|dimacs|gr|col|clq|dl|tgf|gdf|lgl|leda|gw|g6|s6|ya?ml)"
)
_OPENINGS: list[tuple[str, Format]] = [
    (r"%%MatrixMarket", "mtx"),
    (r"^\*(vertices|network)\b", "pajek"),
    (r"^(<\?xml[^>]*>\s*)?<graphml\b", "graphml"),
    (r"^(<\?xml[^>]*>\s*)?<gexf\b", "gexf"),
    (r"^graph\s*\[", "gml"),
    (r"^# GMT \w{3} \w{3} ", "adjlist"),  # The comment that networkx writes above an adjacency list, and only there.
]
_UNREAD_OPENINGS = {
    r"^(strict )?(di)?graph\b[^\n{]*\s*\{\s*$": "a Graphviz file",
    r'\A\s*(\{\s*"|\[\s*[\[{])': "JSON",
    r"^(@prefix|PREFIX) \S*: *<|^<\w+:\S+> <\w+:\S+> .* \.$": "RDF",
    r"\A\s*<(\?xml|!DOCTYPE|html)": "XML that is neither GraphML nor GEXF",
    r"^p (edge|col|sp|max) \d+ \d+": "a DIMACS file",
    r"\Adl[\s,]+n ?=": "a UCINET DL file",
    r"^nodedef>": "a GDF file",
    r"^LEDA\.GRAPH": "a LEDA file",
}
_DOUBTFUL_WORDS = {
    r"adjacency[ _-]?list|adjlist": "an adjacency list; pass --format adjlist",
    r"matrix": "a matrix; pass --format matrix",
    r"\A%+ bip\b": "bipartite, with each side numbered on its own; give the two sides different names",
}
_OPENING_CHARACTERS = 300


def _ending_of(path: Path) -> str:
    """The ending that tells a file's format, before any that tells its compression."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def format_by_name(path: Path) -> Format:
    """The format that a file's ending stands for, or `auto`. An ending of a format that is not read is refused."""
    ending = _ending_of(path)
    require(
        not _UNREAD_ENDINGS.fullmatch(ending),
        f"{path}: {ending} is not read; save the links as CSV, GraphML or GML, or pass --format table if it is a table",
    )
    return _ENDINGS.get(ending, "auto")


def format_by_content(path: Path, lines: list[tuple[int, str]], chosen_columns: bool) -> Format:
    """The format that a text file's first `lines` declare. It is a table only if nothing says otherwise.

    With `chosen_columns`, the user has already said that it is a table, against any mere hint.
    """
    name, texts = display_name(path), [text[:_OPENING_CHARACTERS].strip() for _, text in lines]
    opening = "\n".join(filter(None, texts))
    for pattern, found in _OPENINGS:
        if re.search(pattern, opening, re.IGNORECASE | re.MULTILINE):
            return found
    for pattern, what in _UNREAD_OPENINGS.items():
        if re.search(pattern, opening, re.IGNORECASE | re.MULTILINE):
            raise SemcomError(f"{name}: is {what}, which is not read; save the links as CSV, GraphML or GML")
    for place, text in [("its name", path.name), *(("a comment", text) for text in texts if COMMENT.match(text))]:
        for pattern, what in _DOUBTFUL_WORDS.items():
            require(
                chosen_columns or not re.search(pattern, text, re.IGNORECASE),
                f"{name}: {place} says that it is {what}. If each row is one link, pass --format table",
            )
    return "table"
