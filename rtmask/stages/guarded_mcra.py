"""`default`'s noise tracker: MCRA that falls quickly, follows a rise, and waits out a held note.

    S = S' + step (Y² - S')                          with Y² blurred over neighbouring bins
    odds = (S / (a min(S)))² + (Y² / (b N'))²        with the minimum over about a second
    N = N' + step (Y² - N') / (1 + odds²)            then held between multiples of min(S) and S

Where `mcra.py` decides yes or no, this weighs the odds of speech. Voiced frames stop its clock.
"""

from ..engine.spectrum import Spectrum, StageState, blur, five_bin_mean, hop_seconds
from ..jit.compiler import kernel
from ..jit.lanes import LANES, clip, minimum
from ..jit.structs import Row

_NEIGHBOUR_SHARE = 0.14
_POWER_STEP = 0.58
# A click may lift the smoothed power only this far in a frame, so that it is soon forgotten.
_LARGEST_JUMP = 1000.0
# It drops at once to this much of the last two frames, so the gaps between words reach the minimum.
_DEEP_FALL = 1.6
# The minimum is taken over three whole spans and the one in progress (Cohen, 2003).
_SPAN_SECONDS = 0.29
# Speech is as likely as not at these ratios: smoothed power to its minimum, and power to noise.
_SPEECH_OVER_MINIMUM = 44.0
_SPEECH_OVER_NOISE = 7.0
_NOISE_STEP = 0.092
_START_STEP = 1.1
_STEP_IN_SPEECH = 0.28
# The estimate stays above the minimum and under the smoothed power, times these.
_LEAST_OVER_MINIMUM = 1.1
_MOST_OVER_SMOOTHED = 6.1
# A periodic sound stops the clock for this long. After that it is a machine, not a voice.
_LONGEST_HOLD_SECONDS = 3.5
_HOLD_RECOVERY = 4.0


class GuardedMcra(StageState):
    span_age: float
    held_for: float
    last_local: Row
    smoothed: Row
    lowest: Row
    span_lowest: Row
    last_span_lowest: Row
    older_span_lowest: Row


@kernel
def _begin(spectrum: Spectrum, state: GuardedMcra) -> None:
    """Start from a spectrum without harmonics, so that a voice in it still stands out."""
    for k in range(0, spectrum.bins, LANES):
        blurred = five_bin_mean(spectrum.power, k)
        spectrum.noise[k] = state.smoothed[k] = state.lowest[k] = state.span_lowest[k] = blurred
        state.last_span_lowest[k] = state.older_span_lowest[k] = state.last_local[k] = blurred


@kernel
def _end_span(spectrum: Spectrum, state: GuardedMcra) -> None:
    for k in range(0, spectrum.bins, LANES):
        newest, last = state.span_lowest[k], state.last_span_lowest[k]
        state.lowest[k] = minimum(minimum(newest, last), state.older_span_lowest[k])
        state.older_span_lowest[k], state.last_span_lowest[k] = last, newest
        state.span_lowest[k] = state.smoothed[k]


def guarded_mcra(spectrum: Spectrum, state: GuardedMcra) -> None:
    if not spectrum.frames_learnt:
        _begin(spectrum, state)
        return
    pace, hop, voicing = spectrum.pace, hop_seconds(spectrum), spectrum.voicing
    held_for = state.held_for + hop * (voicing - _HOLD_RECOVERY * (1 - voicing))
    state.held_for = min(max(held_for, 0.0), 1.5 * _LONGEST_HOLD_SECONDS)
    free = 1.0 - voicing if held_for < _LONGEST_HOLD_SECONDS else 1.0
    state.span_age += hop * free
    if state.span_age >= _SPAN_SECONDS:
        state.span_age = 0.0
        _end_span(spectrum, state)

    running_mean = 1.0 / (spectrum.frames_learnt + 1)
    power_step = max(_POWER_STEP * pace, running_mean)
    noise_step = min(max(_NOISE_STEP * pace, _START_STEP * running_mean), 0.9) * free
    noise_step *= 1 - (1 - _STEP_IN_SPEECH) * spectrum.activity
    for k in range(0, spectrum.bins, LANES):
        power, noise, smoothed = spectrum.power[k], spectrum.noise[k], state.smoothed[k]
        local = minimum(blur(spectrum.power, k, _NEIGHBOUR_SHARE), smoothed * _LARGEST_JUMP)
        smoothed += power_step * (local - smoothed)
        smoothed = state.smoothed[k] = minimum(smoothed, (local + state.last_local[k]) * _DEEP_FALL)
        state.last_local[k] = local
        lowest = state.lowest[k] = minimum(state.lowest[k], smoothed)
        state.span_lowest[k] = minimum(state.span_lowest[k], smoothed)

        lasting = minimum(smoothed / (lowest * _SPEECH_OVER_MINIMUM), 100.0)
        sudden = minimum(local / (noise * _SPEECH_OVER_NOISE), 100.0)
        odds = lasting * lasting + sudden * sudden
        noise += noise_step * (minimum(power, local * 4.0) - noise) / (1.0 + odds * odds)
        spectrum.noise[k] = clip(
            noise, lowest * _LEAST_OVER_MINIMUM, smoothed * _MOST_OVER_SMOOTHED
        )
