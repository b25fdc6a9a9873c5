"""graph-map: a rule learned from the graph that both ends know, and codewords fitted to it."""
