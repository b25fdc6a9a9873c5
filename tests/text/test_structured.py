"""Tables and other structured files are read by a column or refused by name, and prose is never taken for them."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import semcom

CASES = Path(__file__).parents[1] / "cases"
BODIES = [
    "I will be at the station by six",
    "Bring the blue folder, not the red one",
    "Claim your free garden voucher today",
    "The bus is late again this morning",
    "Call me when the parcel arrives",
]
CELL = st.lists(st.sampled_from(["a", "b,", '"c"', "d;e", "é|", "你好", "'", "1,5"]), min_size=1, max_size=5).map(
    " ".join
)


def read(path, **options):
    return [text for _, text in semcom.read_messages(path, options=semcom.CorpusOptions(**options))]


def table(rows, separator=",", **style):
    csv.writer(text := io.StringIO(), delimiter=separator, **style).writerows(rows)
    return text.getvalue()


def test_a_table_is_read_by_its_column_or_refused(refused, tmp_path):
    assert read(CASES / "inbox.csv", column="body") == BODIES
    corpus = semcom.load_corpus(CASES / "inbox.csv", semcom.CorpusOptions(column="Body"))
    assert sorted(corpus.train + corpus.valid + corpus.test) == sorted(BODIES)
    assert read(CASES / "inbox.csv", as_lines=True)[0] == "label,body"
    for command in (["eval"], ["train", "lm-map", "-o", tmp_path / "out"]):
        assert "is a table, beginning 'label,body'" in refused(*command, "--data", CASES / "inbox.csv")


@given(
    cells=st.lists(CELL, min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    title=st.sampled_from(["", "My inbox\n\n"]),
    others=st.integers(0, 2),
)
def test_what_a_spreadsheet_saves_is_read_back(tmp_path_factory, cells, separator, quoting, title, others):
    rows = [["id"] * others + ["BODY"], *(["7"] * others + [cell] for cell in cells)]
    (path := tmp_path_factory.getbasetemp() / "t.csv").write_text(
        title + table(rows, separator, quoting=quoting), "utf-8-sig"
    )
    assert read(path, column="body") == cells


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.txt", "\n".join(json.dumps({"id": 1, "body": body}) for body in [*BODIES, None, " "]), "body"),
        ("a.tsv", "\n".join(f"ham\t{body}" for body in BODIES), "2"),
        ("a.csv", table([["body", "id"], *([body.replace(" ", "\n", 1), 1] for body in BODIES), ["", 2]]), "body"),
    ],
)
def test_json_lines_headerless_tables_and_cells_of_several_lines(tmp_path, name, content, column):
    (tmp_path / name).write_text(content)
    assert read(tmp_path / name, column=column) == BODIES


def archive():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr("word/document.xml", BODIES[0])
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "column", "cause"),
    [
        ("a.txt", (CASES / "inbox.csv").read_bytes(), None, "is a table"),
        ("a.txt", "\n".join(f"ham\t{body}" for body in BODIES), None, "is a table"),
        ("a.CSV.gz", gzip.compress(b"one line"), None, "is a table"),
        ("a.txt", "\n".join(json.dumps({"body": body}) for body in BODIES), None, "is JSON lines"),
        ("a.txt", json.dumps([{"body": body} for body in BODIES], indent=1), "body", "is a JSON document"),
        ("a.txt", json.dumps([{"body": body} for body in BODIES]), None, "is a JSON document"),
        ("a.txt", "<!DOCTYPE html>\n<p>Hello</p>", None, "is XML or HTML"),
        ("a.txt", "\n".join(f'<seg id="1">{body}</seg>' for body in BODIES), None, "is XML or HTML"),
        ("a.txt", "1\n00:00:01,000 --> 00:00:02,000\nHello there", None, "is subtitles"),
        ("a.txt", b"%PDF-1.7\n\xff", None, "is a PDF"),
        ("a.docx", archive(), None, "is a zip archive"),
        ("a.csv", "label,text\nkeep,hello", "body", "has no column 'body'; it begins 'label,text'"),
        ("a.csv", "body,body\na,b", "body", "several columns"),
        ("a.csv", "id,body\n1,yes, now", "body", "line 2: more cells"),
        ("a.csv", 'id,body\n1,"never closed\n2,b', "body", "line 2: a quoted cell"),
        ("a.jsonl", '{"body": "a"}\n{"body": 5}', "body", "line 2: body is not text"),
        ("a.jsonl", '{"body": "a"}\n{"text": "b"}', "body", "line 2: has no key 'body'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_the_rest_is_refused_by_name(tmp_path, name, content, column, cause):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(semcom.SemcomError, match=cause):
        read(tmp_path / name, column=column)


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, at six.", "No, at seven.", "Well, at eight.", "Fine, then."],
        ["Send 1,000 litres", "Send 2,500 blankets", "Send 10,000 tents"],
        ["[1] See above.", "{sic} he said", "<grin> fine"],
        ["\tIndented once.", "\tIndented again.", "\tAnd again."],
        ['{"lat": 1}'],
    ],
)
def test_prose_stays_prose(tmp_path, lines):
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert read(tmp_path / "a.txt") == lines


@pytest.mark.parametrize("name", ["pilot", "pilot, who had come over from the mainland,"], ids=["as is", "a long line"])
def test_quoted_speech_is_split(tmp_path, name):
    (tmp_path / "story.txt").write_text((CASES / "story.txt").read_text("utf-8").replace("pilot", name), "utf-8")
    corpus = semcom.load_corpus(tmp_path / "story.txt")
    sentences = corpus.train + corpus.valid + corpus.test
    assert len(sentences) == 9 and not corpus.dropped and "“You must not take the ferry out tonight." in sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ['"Is it far?" she asked.', '"It is not.', "Mr. Hale's boat is there.\""],
        ["‘Go now.", "Don’t wait.’", "She went."],
        ["«Il pleut.", "Rentrons vite.»"],
    ],
)
def test_speech_in_any_quotation_marks(tmp_path, sentences):
    (tmp_path / "a.txt").write_text(" ".join(sentences), "utf-8")
    assert read(tmp_path / "a.txt", layout="paragraphs") == sentences


@pytest.mark.parametrize(
    "call",
    [
        lambda: semcom.read_messages("a.txt", form="Plain"),
        lambda: semcom.read_messages("a.txt", split="train"),
        lambda: semcom.CorpusOptions(layout="Lines"),
        lambda: semcom.CorpusOptions(max_words=4.5),
        lambda: semcom.CorpusOptions(column="a", as_lines=True),
        lambda: semcom.load_corpus(CASES / "story.txt").in_form("Plain"),
    ],
)
def test_a_misspelt_setting_is_refused(call):
    with pytest.raises(semcom.SemcomError, match=r"must be|cannot go"):
        call()


def test_a_limit_on_words_holds_for_a_file_that_is_read_whole():
    assert read(CASES / "inbox.csv", column="body", max_words=6) == [BODIES[2], BODIES[4]]
