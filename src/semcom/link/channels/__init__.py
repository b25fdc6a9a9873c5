"""The simulated channels: block fading, gains that vary within a burst, and their names."""
