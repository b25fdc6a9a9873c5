"""What every system shares: bursts, channels, observations and recordings."""
