import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from semcom.text.tokens import Tokens

LINE = st.text(st.characters(codec="utf-8", exclude_characters="\r\n") | st.sampled_from([" ", " ", "t", "h", "e"]))


@pytest.fixture(scope="module")
def tokens(sentences):
    return Tokens.train(sentences, 350)


@given(lines=st.lists(LINE, max_size=4))
def test_any_line_is_spelled_exactly_and_as_the_library_would(tokens, lines):
    rows = [row.tolist() for row in tokens.encode(lines).rows()]
    assert [tokens.decode(row) for row in rows] == lines
    assert rows == [Tokenizer.from_str(tokens.definition).encode(" " + line).ids for line in lines]


@given(ids=st.lists(st.integers(0, 255)))
def test_any_tokens_make_one_line_of_text(tokens, ids):
    assert not {10, 13} & set(tokens.decode(ids).encode())


def test_extending_keeps_ids_and_shortens_new_words(tokens):
    line = "der Ausschuß prüft den Bericht"
    more = tokens.extended([line] * 3, 100)
    assert more.pieces[: len(tokens)] == tokens.pieces
    (row,) = more.encode([line]).rows()
    assert len(row) == 5 and more.decode(row) == line
