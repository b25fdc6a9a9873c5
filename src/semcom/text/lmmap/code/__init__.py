"""The signal: how a burst is laid out, its codebook, and how the codebook is learned."""
