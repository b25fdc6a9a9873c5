"""Implicit semantics on a graph of terms: iSAC, graph-map and their baselines."""
