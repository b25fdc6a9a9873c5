"""From the confidences of tokens to those of words."""

import re
from collections.abc import Sequence


def word_confidences(pieces: Sequence[bytes], chances: Sequence[float], line: float) -> tuple[float, ...]:
    """For each word of the text that `pieces` spell, the lowest of its tokens' `chances`, but at least `line`.

    >>> word_confidences([b" in", b"deed", b" so"], [0.9, 0.5, 0.8], 0.4)
    (0.5, 0.8)
    """
    by_byte = [chance for piece, chance in zip(pieces, chances, strict=True) for _ in piece]
    # Spelled as `Tokens.decode` does, but with one character for each byte that is not text.
    text = re.sub("[\n\r]", "?", b"".join(pieces).decode(errors="surrogateescape"))
    confidences, start = [], 0
    for gap, word in re.findall(r"(\s*)(\S+)", text.rstrip()):
        start += len(gap.encode())
        stop = start + len(word.encode(errors="surrogateescape"))
        confidences.append(min(1.0, max(line, min(by_byte[start:stop]))))
        start = stop
    return tuple(confidences)
