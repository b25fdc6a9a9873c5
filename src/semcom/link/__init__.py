"""What every system shares: bursts, observations, and their simulated crossing of a channel."""
