"""Priors: the language models under which text is compressed and decoded."""
