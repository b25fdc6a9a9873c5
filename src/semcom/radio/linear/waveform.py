"""These names now live in `semcom.radio.waveform`. This file goes once `api.py` imports them from there."""

from semcom.radio.waveform import Waveform, modulate, write_waveform

__all__ = ["Waveform", "modulate", "write_waveform"]
