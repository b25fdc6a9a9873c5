"""What the neural text codecs share: `ti-gsc`, `deepsc` and users' own. Each sends a fixed number of symbols a token.

A *signal* is real, (batch, tokens, 2 × symbols a token), with I and Q in turn. *Bursts* are complex, (batch, symbols).
"""
