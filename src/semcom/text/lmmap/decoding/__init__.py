"""From a segment and a channel estimate to token posteriors, decisions and confidences."""
