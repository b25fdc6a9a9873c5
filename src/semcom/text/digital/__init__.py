"""Digital baselines: a source code, a channel code and QAM, each apart from the others."""
