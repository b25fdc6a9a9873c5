"""Directed facts with relations: the typed half of graph-map."""
