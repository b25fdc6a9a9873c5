"""The receiver's tuned numbers, by stage.

None of them changes the signal, so each may be changed without breaking a recording. Those that do are in
`code/framing.py`. Each note says what the number means and why it has this value; where it gives no measurement,
the value is a round one that follows from the reason given. Judge a change on validation lines, against the same fades
and noise: quality with `semcom eval`, and confidence with `benchmarks/lm_map_trust.py`.

SNRs are ratios, not decibels. Nats are natural logs of likelihood ratios. Compiled loops take these numbers as
arguments, since numba's cache would not notice a change in this file.
"""

# Segments (receiver.py)

SEGMENT_TOKENS = 64
"""Longer lines are searched a segment at a time. A segment's table of posteriors then takes 4 MB at most."""
CARRIED_SYMBOLS = 16
"""A segment's channel estimate enters the next as if from this many pilots, since the channel may have moved."""
NOISE_ALONE_NATS = 6.5
"""The log odds against a signal before the evidence for one is counted. Fitting a fade and a line to pure noise
finds some evidence too; with this handicap, noise gets a confidence below 0.1."""
MIN_NOISE = 1e-3
"""The floor of a noise estimate, as a share of the received power. No decision changes above 30 dB."""
SCALE_DEVIATION = 0.2
"""With true CSI, the standard deviation of the unknown factor that brought the burst to power 1. Codeword amplitudes
run from 0.6 to 1.35, so the factor is 1 to within about this."""

# Nearest codewords (decoding/nearest.py)

NEAREST_MIN_SNR = 2.0
"""Below this SNR by the pilots, the nearest codewords are too often wrong to be worth finding."""
NEAREST_ROUNDS = 4
"""The most alternations between deciding the tokens and fitting the fade. Clear bursts take one or two."""
CLEAR_MARGIN_NATS = 12.0
"""If each slot's nearest codeword beats the next by this, the prior is not asked. It errs once in e^12 slots."""
STEADY_FADE = 0.2
"""The margins are believed only if the refitted fade is within this share of the one that they were found with."""

# Acquisition (estimation/acquisition.py)

ACQUISITION_SNRS = (0.12, 0.3, 0.7, 1.6, 4.0)
"""Steps of about 4 dB from -9 dB, where almost nothing is read, to 6 dB, where the nearest codewords take over."""
ACQUISITION_PHASES = 16
"""The nearest is within 0.2 radians, which costs under 0.2 dB."""
ACQUISITION_TOKENS = 512
"""The commonest tokens, which are tried one by one. They make up most of running text."""
RARE_TOKEN_POWER = 1.4
"""The mean power of the other tokens' codewords, which training makes stronger than the average of 1."""
PILOT_REACH_NATS = 8.0
"""Grid points that the pilots alone put this far below their best are not tried."""
SHRINKAGE_UNDONE = 0.5
"""Doubt about the phase shrinks the fade's posterior mean. Undoing half of that did best on validation lines."""

# Search (decoding/search.py, decoding/lattice.py)

LATTICE_CUT = 1.5e-3
"""At effort 1, a transition is followed if it holds this share of its slot's probability. The model card has the
quality at a quarter of it and at four times it."""
TAIL_CUT = 1e-3
"""A widely branching n-gram leaves to its back-off each continuation whose prior probability is below this share of
the lattice's cut. On validation lines it saves 40% of the lattice's time; three times as much saved no more."""
SURE_PHASE_RADIANS = 0.2
"""If acquisition's phase has a larger standard deviation, the search also starts from a phase on either side."""
SIDE_PHASE_DEVIATIONS, MAX_SIDE_PHASE_RADIANS = 1.5, 0.9
"""How far to the side. Three starts this far apart cover most of the phase's posterior."""
HOPELESS_SNR = 0.1
"""Below this no phase would give a line, so no other is tried."""
EM_STEPS, EM_SETTLED_NATS = 4, 0.15
"""The most steps of expectation-maximisation, and the predicted gain below which a step is not worth a pass."""
EM_PLAIN_SNR = 2.0
"""Above this nearly all tokens are sure, and the plain step arrives at once. Below it the step is lengthened."""
UNIFORM_PRIOR_NATS = -7.0
"""The log prior that a line follows no language model: about one line in a thousand."""

# Decisions and confidence (decoding/decision.py, decoding/substitution.py)

RIVALS = 16
"""The tokens kept for each slot, from which candidate lines are made."""
IGNORED_PASS_NATS = 7.0
"""A pass with this much less evidence than the best has a weight below 0.001, and is left out."""
PLACE_WEIGHT = 0.2
"""In a deep fade, what a word's being in its right place counts for, beside its being in the line at all."""
OVERCONFIDENCE = 1.15
"""A line's odds are divided by this. They run high on a weak link, because the fade is fitted to the noise too.
Validation lines over AWGN at 0 dB, where that is worst, are then calibrated within about 0.03."""
SUBSTITUTIONS = 0.5
"""The tokens a line that are expected to ignore their context. On Europarl's validation lines, values up to 1 kept
the mean confidence within 0.04 of the share that was right, and 2 put it 0.06 too low."""
SCEPTICAL_SUBSTITUTIONS = 50.0
"""A line of T tokens is sure only if it stays so with 50 / T such tokens. Short lines get more because they are
the stock phrases. On validation messages and on stock phrases with one word changed, from -4 to 5 dB, 20 left up to
9% of the sure lines wrong and 40 left 2%; 80 gained little more, and doubted more right lines."""
SUBSTITUTE_EXPONENT = 0.5
"""Such a token is drawn from the token frequencies to this power. In the same trial 1 did as well, and 0 worse."""
MOST_IF_DOUBTED = 0.89
"""The highest confidence of a line or a word that must be flagged: just below `DOUBT`."""

# Candidate lines (decoding/candidates.py, decoding/verification.py)

LISTED_TOKENS = 20_000
"""The checksum is tried on as many lines as hold this many tokens, times the effort: about 1,000 sentences."""
HOPELESS_LIST = 1e-6
"""A list that holds less than this share of the posterior is not tried."""
PRIOR_FREE_SHARE = 0.1
"""The share of a list's weight that goes by the slots' own posteriors, so that the n-gram cannot veto a line."""
RESCORED_LINES, SECOND_OPINION_WEIGHT = 16, 0.5
"""How many lines a second language model scores, and its weight in the geometric mean of the two priors."""

# Several receptions (decoding/combining.py)

OTHER_MESSAGE_ODDS = 3e-3
"""The prior odds that a reception holds another message. Up to 30 receptions that tell nothing leave a line sure."""

# Tracking (estimation/tracking.py, estimation/smoothing.py)

COHERENCE_SYMBOLS = (1e9, 1500.0, 500.0, 200.0, 80.0, 30.0)
"""The time scales tried for the gain, from one that holds still to one of four slots, in steps of about 2.5."""
CONSTANT_GAIN_NATS = 2.0
"""The log prior odds of a constant gain against a moving one."""
OFFSET_NATS = 3.0
"""The log prior odds against a carrier offset, with one nat for having fitted its size."""
TREND_NATS, CLEAR_TREND_NATS = 4.0, 9.0
"""The trend at which tracking is tried. A constant gain passes the first in 9% of bursts, and the second, which
applies where every token is clear already, in 0.1%."""
TRACKING_ROUNDS, TRACKING_SETTLED_NATS = 6, 1.5
"""The most alternations between reading and smoothing, and the gain in evidence below which they stop."""
MOVING_SIGNAL_NATS = 15.0
"""A moving gain can fit noise far better than a constant one, so its reading needs this much evidence."""
OUTLIER_RESIDUAL, OUTLIER_EXPONENT = 2.5, 4
"""A slot whose residual is this many times the median, which noise gives once in about 200 slots, loses weight by this
power of the excess."""

# Phase scan (estimation/phase_scan.py)

SCAN_PHASES = 24
"""The states of the phase: 15° apart, about as far as it wanders in a slot."""
SCAN_SNRS = (0.8, 3.0)
"""About -1 and 5 dB. The direction's likelihood is broad, so two are enough."""
SCAN_TOKENS = 24
"""The tokens kept for each slot: those that fit best at any phase."""
SCAN_OTHER_TOKENS = 0.1
"""The likelihood that a slot keeps at every phase, against noise's, in case its token is not among those."""
SCAN_MODELS = ((0.0, 0.0), (0.0, 0.0015), *((step * 0.0035, 0.006) for step in range(-3, 4)))
"""Each is a carrier offset in cycles a symbol, and the variance of the phase's step in radians² a symbol. The first
holds still, the second is phase noise of 2°, and the rest tile offsets of up to 1.2% of the symbol rate."""
SCAN_MOVING_NATS = 3.0
"""How far a moving phase must beat both a constant one and noise before the search is run along it."""
