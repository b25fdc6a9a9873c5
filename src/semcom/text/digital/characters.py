"""Source codes that spell a line a character at a time."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FIXED_ALPHABET = " abcdefghijklmnopqrstuvwxyz.,'-?"


@dataclass(frozen=True)
class PrefixCode:
    """A string of 0s and 1s for each byte that it can spell."""

    words: dict[int, str]

    @classmethod
    def fixed(cls) -> PrefixCode:
        """Five bits for each character of `FIXED_ALPHABET`.

        >>> PrefixCode.fixed().encode("ab").tolist()
        [0, 0, 0, 0, 1, 0, 0, 0, 1, 0]
        """
        return cls({ord(character): f"{i:05b}" for i, character in enumerate(FIXED_ALPHABET)})

    @classmethod
    def huffman(cls, counts: Sequence[int]) -> PrefixCode:
        """The shortest code on average for bytes with these counts."""
        words = dict.fromkeys(range(len(counts)), "")
        trees = [(count, [byte]) for byte, count in enumerate(counts)]
        heapq.heapify(trees)
        while len(trees) > 1:
            pair = heapq.heappop(trees), heapq.heappop(trees)
            for bit, (_, leaves) in zip("01", pair, strict=True):
                words |= {byte: bit + words[byte] for byte in leaves}
            heapq.heappush(trees, (pair[0][0] + pair[1][0], pair[0][1] + pair[1][1]))
        return cls(words)

    def encode(self, line: str) -> NDArray[np.uint8]:
        """An even number of bits. One that is added starts the longest word, so it spells nothing."""
        bits = "".join([self.words[byte] for byte in line.encode()])
        bits += max(self.words.values(), key=len)[: len(bits) % 2]
        return np.frombuffer(bits.encode(), np.uint8) - np.uint8(ord("0"))

    def decode(self, rows: Sequence[NDArray[np.uint8]]) -> list[bytes]:
        """The bytes that each row of bits spells."""
        byte_of, lines = {word: byte for byte, word in self.words.items()}, []
        for row in rows:
            line, word = bytearray(), ""
            for bit in (row + ord("0")).tobytes().decode():
                word += bit
                if word in byte_of:
                    line.append(byte_of[word])
                    word = ""
            lines.append(bytes(line))
        return lines
