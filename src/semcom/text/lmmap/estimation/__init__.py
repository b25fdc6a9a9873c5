"""Blind estimation of the fade and the noise, and tracking of a gain that moves."""
