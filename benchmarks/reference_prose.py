"""Prints text far from Europarl: the sentences of the Python language reference, which ships with Python."""

import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import semcom

if __name__ == "__main__":
    paragraphs = [paragraph for topic in topics.values() for paragraph in topic.split("\n\n")]
    prose = [paragraph for paragraph in paragraphs if paragraph[:1].isupper() and paragraph.endswith(".")]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "prose.txt").write_text("\n\n".join(prose), "utf-8")
        corpus = semcom.load_corpus(path, semcom.CorpusOptions(layout="wrapped"))
    print(*corpus.train, *corpus.valid, *corpus.test, sep="\n")
