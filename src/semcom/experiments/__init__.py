"""The experiments of the published papers."""
