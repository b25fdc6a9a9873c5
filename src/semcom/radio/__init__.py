"""Samples in and out: recordings, sound files and pipes, and the modems that put messages on the air."""
