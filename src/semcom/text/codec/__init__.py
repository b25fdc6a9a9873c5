"""Training and loading a user's own encoder and decoder."""
