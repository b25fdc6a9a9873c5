"""A pretrained language model as a prior, in arithmetic that gives the same bits on every machine."""
