"""A constant-envelope modem for weak, fading, peak-limited links: 101-ary FSK under a list-decoded trellis code.

`frame` and `trellis.encode` define the signal, which docs/tones-format.md specifies. The receiver runs in this order:
`conditioning`, `search`, `demodulation`, `likelihoods` and `tracking`, `trellis`, `blocks`, `lines`. `detector` joins
these, and `modem` is what the rest of the package sees.
"""
