"""Sweeps over systems, channels and SNRs, their result files, and figures."""
