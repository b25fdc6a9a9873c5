"""Which rows make one curve, and what the legend calls it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from semcom.errors import require
from semcom.evaluation.rows import Result
from semcom.terminal import printable

_SET_RATE = re.compile(r" @[\d.]+$")  # In a sweep over rates, this follows the name of each system.
Axis = Literal["snr", "energy", "rate"]
Labels = Literal["full", "short"] | Mapping[str, str]


def place_of(row: Result, x: Axis) -> float:
    """Where a row stands on the horizontal axis."""
    return {"snr": row.snr_db, "energy": row.energy_db, "rate": row.symbols_per_word}[x]


def curves(results: Sequence[Result], x: Axis = "snr", labels: Labels = "full") -> dict[str, list[Result]]:
    """Rows by their legend. Two systems never share a curve, even if they share a name."""
    groups: dict[tuple, list[Result]] = defaultdict(list)
    repeats: Counter[tuple] = Counter()
    codebooks: dict[tuple, dict[str, int]] = defaultdict(dict)
    # A sweep over rates holds either the SNR or the energy a word fixed along each curve.
    by_energy = len({row.energy_db for row in results}) < len({row.snr_db for row in results})
    if x == "rate":
        results = [replace(row, system=_SET_RATE.sub("", row.system)) for row in results]
    for row in _distinct(results):
        level = f"{row.energy_db:g} dB a {row.unit}" if by_energy else f"{row.snr_db:g} dB"
        key = (*_setting(row), level if x == "rate" else _fixed_rate(row))
        # A system that is trained anew for each channel keeps one legend, so codebooks are told apart within a channel.
        known = codebooks[key, row.channel]
        key += (known.setdefault(row.codebook, len(known)) if row.codebook and x != "rate" else 0,)
        repeats[point := (key, row.channel, place_of(row, x))] += 1
        groups[*key, repeats[point]].append(row)

    short = labels != "full"
    renamed = labels if isinstance(labels, Mapping) else {}
    for name in renamed:
        require(any(row.system == name for row in results), f"there is no system {name!r} to give a label to")
    several_data, several_seeds = (len({getattr(row, name) for row in results}) > 1 for name in ("data", "seed"))
    namesakes = Counter((rows[0].system, rows[0].side_information) for rows in groups.values())
    found: dict[str, list[Result]] = {}
    for key, rows in groups.items():
        row = rows[0]
        parts = [renamed.get(row.system, row.system)]
        if row.side_information != "none" or not short:
            parts.append("no side information" if row.side_information == "none" else f"given {row.side_information}")
        if not short or namesakes[row.system, row.side_information] > 1:
            parts.append(key[-3] if x == "rate" else _rate_label(rows))
            parts += [f"up to {row.max_rounds} rounds"] * bool(row.max_rounds) + [row.data] * several_data
            parts += [f"mean of {row.runs} runs"] if row.runs else [f"seed {row.seed}"] * several_seeds
        parts += ["on training text"] * any(each.training_lines for each in rows)
        label = printable("; ".join(parts))
        numbered = (f"{label} #{number}" if number > 1 else label for number in range(1, len(found) + 2))
        found[next(each for each in numbered if each not in found)] = rows
    return found


def named_apart(files: Mapping[Path, Sequence[Result]]) -> list[Result]:
    """The rows of several files. Where one name stands for different systems in them, the file's is added to it."""
    # What each file says of a curve's codebooks, and of each of its points. Files that disagree hold different systems.
    claims: dict[tuple, dict[Path, set]] = defaultdict(lambda: defaultdict(set))
    for path, rows in files.items():
        for row in rows:
            curve = (*_setting(row), _fixed_rate(row))
            claims[*curve, row.channel, row.snr_db][path].add(next(iter(row.scores.values())).value)
            if row.codebook:
                claims[curve][path].add(row.codebook)
    clashing = {key[0] for key, said in claims.items() if len(said) > 1 and not set.intersection(*said.values())}
    names = Counter(path.stem for path in files)
    return [
        replace(row, system=f"{row.system} [{path.stem if names[path.stem] == 1 else path}]")
        if row.system in clashing
        else row
        for path, rows in files.items()
        for row in rows
    ]


def _distinct(results: Sequence[Result]) -> list[Result]:
    """The rows without repeats, such as one outage limit in two files."""
    return list({repr(row.flat()): row for row in results}.values())


def _setting(row: Result) -> tuple:
    return row.system, row.side_information, row.data, row.seed, row.max_rounds, row.runs


def _fixed_rate(row: Result) -> float | None:
    """The rate to two decimals, unless it follows the SNR and so cannot tell one curve from another."""
    follows_snr = row.max_rounds or "transmitter" in row.side_information
    return None if follows_snr else round(row.symbols_per_word, 2)


def _rate_label(rows: Sequence[Result]) -> str:
    ends = dict.fromkeys(f"{end(row.symbols_per_word for row in rows):.2f}" for end in (min, max))
    return f"{' to '.join(ends)} symbols a {rows[0].unit}"
