"""How a network divides the spectrum. Bins are 50 Hz apart at every rate."""

SINGLE_BINS = 64
"""Up to 3.2 kHz, where harmonics stand apart, each bin is a band."""

WIDE_BINS = 160
"""From there to 8 kHz, a band is three bins. The main network ends here."""

BINS_PER_BAND = 3
BANDS = SINGLE_BINS + (WIDE_BINS - SINGLE_BINS) // BINS_PER_BAND

PLACES = BANDS // 2
"""Layers that are shared along frequency run at each place, which holds two bands."""

GROUPS = PLACES // 4
"""The overall LSTM hears from the places, and answers them, in groups."""

BINS_PER_TREBLE_BAND = 16
TREBLE_BANDS = 16
KNOWN_BINS = WIDE_BINS + TREBLE_BANDS * BINS_PER_TREBLE_BAND
"""A small second network covers the treble, from 8 to 20.8 kHz."""

CONTEXT_BANDS = 4
"""It is told what the main network found in this many bands of its own width below 8 kHz."""

FEATURES = 8
"""The numbers that describe a band: four ratios of power, and two differences of phase."""

TERMS = 3
"""The numbers that a network gives for a band: an offset and two slopes."""

HEADS = 2
"""Of each attention layer."""
