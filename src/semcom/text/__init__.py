"""Text: corpora, tokens, scores and the systems that carry it."""
