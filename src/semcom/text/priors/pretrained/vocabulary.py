"""A pretrained model's tokens as strings of bytes, which together can spell any line."""

import hashlib
import json
import re
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from semcom.errors import SemcomError, require
from semcom.text.priors.pretrained.checkpoint import TOKENIZER, model_file
from semcom.text.tokens import byte_level_table

MARKER = "-"
"""The model reads each line as an item of a list, after this and a space. The first word then has the tokens that it
has anywhere else, and that the counted priors know."""
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


class Speller:
    """Spells any bytes in a tokenizer's tokens. `pieces` holds each token's bytes, and among them every single byte."""

    def __init__(self, tokenizer: Tokenizer, pieces: Sequence[bytes]) -> None:
        self.tokenizer, self.pieces = tokenizer, pieces
        self.numbers = {piece: number for number, piece in enumerate(pieces) if piece}
        self._longest = max(map(len, self.numbers))

    def checked(self, tokens: list[int], text: bytes) -> list[int]:
        """`tokens` if they spell `text`. A tokenizer may drop or change a character; then take the longest pieces."""
        pieces = [self.pieces[token] if token < len(self.pieces) else b"" for token in tokens]
        if all(pieces) and b"".join(pieces) == text:
            return tokens
        tokens, start = [], 0
        while start < len(text):
            stop = min(len(text), start + self._longest)
            while text[start:stop] not in self.numbers:
                stop -= 1
            tokens.append(self.numbers[text[start:stop]])
            start = stop
        return tokens

    def spell(self, texts: Sequence[bytes]) -> list[list[int]]:
        """The tokens of each of some short texts."""
        others = [text for text in texts if text not in self.numbers]
        rows = self.tokenizer.encode_batch_fast([text.decode(errors="ignore") for text in others], False, False)
        spelled = {text: self.checked(row.ids, text) for text, row in zip(others, rows, strict=True)}
        return [spelled[text] if text in spelled else [self.numbers[text]] for text in texts]


class Vocabulary:
    """The model's tokens under their own numbers, and after them one for each byte that it has no token for."""

    def __init__(self, model: str, size: int) -> None:
        """`size` is the number of the model's outputs, which may be more than its tokenizer uses."""
        path = model_file(model, TOKENIZER)
        try:
            definition = path.read_text("utf-8-sig")
            tokenizer, stored = Tokenizer.from_str(definition), json.loads(definition)
        except Exception as error:  # The library raises nothing narrower.
            raise SemcomError(f"{path}: not a tokenizer ({error})") from None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A user's "<|endoftext|>" is text like any other.
        pieces = _pieces(stored, model)
        require(len(pieces) <= size, f"{model}: its tokenizer has more tokens than the model")
        pieces += [b""] * (size - len(pieces))
        special = [token["id"] for token in stored["added_tokens"] if token["special"] and token["id"] < size]
        for number in special:
            pieces[number] = b""
        known = set(pieces)
        require({b"\n", b" ", MARKER.encode()} <= known, f"{model}: its tokenizer cannot spell a list of lines")
        pieces += [bytes([byte]) for byte in range(256) if bytes([byte]) not in known]
        self.speller = Speller(tokenizer, pieces)
        self.end, self.marker = self.speller.numbers[b"\n"], self.speller.numbers[MARKER.encode()]
        """The line break, which ends a line, and the `MARKER`, which comes before one."""
        self.endings = np.array(special + [i for i, piece in enumerate(pieces) if piece.startswith((b"\n", b"\r"))])
        """The tokens whose probability counts as that of `end`."""
        self.pieces = [b"" if b"\n" in piece or b"\r" in piece else piece for piece in pieces]
        """The bytes of each token. It is empty for those that are never inside a line."""
        self.unused = np.array([i for i, piece in enumerate(self.pieces) if not piece])
        self.inputs = np.append(np.arange(size), np.full(len(pieces) - size, self.speller.numbers[b" "]))
        """What the model reads for each token: the token itself, or a space in place of a byte that it lacks."""
        self.digest = hashlib.sha256(b"\n".join(self.pieces) + self.endings.astype("<i4").tobytes()).digest()

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, line: str) -> list[int]:
        """The tokens of a space and then `line`, which holds no line break."""
        tokens = self.speller.tokenizer.encode(f"{MARKER} {line}", add_special_tokens=False).ids
        # The tokenizer may have put a space before the marker, as part of its token or as another.
        marker = int(tokens[0] < len(self) and self.pieces[tokens[0]] == b" ")
        return self.speller.checked(tokens[marker + 1 :], f" {line}".encode())

    def decode(self, tokens: Sequence[int]) -> bytes:
        """The inverse of `encode`."""
        return b"".join([self.pieces[token] for token in tokens]).removeprefix(b" ")


def _pieces(stored: dict, model: str) -> list[bytes]:
    """The bytes of each token of a byte-level BPE, as in SmolLM2, or of a SentencePiece BPE, as in Llama 2."""
    require(stored["model"].get("type", "BPE") == "BPE", f"{model}: its tokenizer is not a BPE")
    numbers = stored["model"]["vocab"]
    pieces, byte_level = [b""] * (max(numbers.values()) + 1), "ByteLevel" in json.dumps(stored["pre_tokenizer"])
    for name, number in numbers.items():
        if byte_level:
            pieces[number] = name.translate(byte_level_table()).encode("latin-1", "replace")
        elif byte := _BYTE_TOKEN.fullmatch(name):
            pieces[number] = bytes.fromhex(byte[1])
        else:
            pieces[number] = name.replace("▁", " ").encode()
    return pieces
