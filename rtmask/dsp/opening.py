"""Whether a stream opens with noise, as a tracker assumes, or with a voice that it would eat."""

from .cepstrum import Cepstrum, cosine_transform, pitch_peak, ramp
from .compiler import kernel
from .elementary import exp, log
from .lanes import LANES, largest, minimum, spread, total
from .spectrum import NARROW_BINS, Spectrum, band_mean
from .structs import Row, Struct

# A voice shows as a pitch peak, or as a fall below what was taken for noise.
_PITCH_STEP = 0.218  # tune 0.15 1
_UNPITCHED = 0.32  # tune 0.17 0.6
_PITCH_SPAN = 0.0445  # tune 0.02 0.4
_NO_FALL = 0.649  # tune 0.15 1.5
_FALL_SPAN = 0.327  # tune 0.05 1.5
_NO_BUMP = 2.05  # tune 1.5 6
_BUMP_SPAN = 1.08  # tune 0.2 3
_RUMBLE_WEIGHT = 0.0208  # tune 0.002 1
# After this many frames with neither, the stream has opened with noise.
_FRAMES_TO_CONFIRM = 5.14  # tune 4 40
_DOUBT_DECAY = 0.0415  # tune 0.01 0.3
_LONGEST_DOUBT_FRAMES = 40.0  # tune 40 300
# In full doubt the noise is taken to be lower by this much, in natural log of power.
_DOUBTED_DROP = 3.96  # tune 2 8


class Opening(Struct):
    doubt: float
    bump: float
    calm_frames: float
    mean_cepstrum: Row


@kernel
def trust_in_noise(spectrum: Spectrum, opening: Opening, cepstrum: Cepstrum) -> float:
    """The share of the tracked noise to believe."""
    pace = spectrum.pace
    confirmed = opening.calm_frames / _FRAMES_TO_CONFIRM
    confirmed = max(confirmed, spectrum.frames_learnt * pace / _LONGEST_DOUBT_FRAMES)
    evidence = _sign_of_voice(spectrum, opening, cepstrum) if confirmed < 1.0 else 0.0
    opening.doubt = max(opening.doubt - _DOUBT_DECAY * pace, evidence * (1 - confirmed**4))
    if opening.doubt <= 0.0 and confirmed >= 1.0:
        return 1.0
    if spectrum.frames_learnt:
        opening.calm_frames += pace * (1 - opening.doubt) ** 2
    return float(largest(exp(spread(-_DOUBTED_DROP * opening.doubt))))


@kernel
def _sign_of_voice(spectrum: Spectrum, opening: Opening, cepstrum: Cepstrum) -> float:
    power, noise = spectrum.power, spectrum.noise
    fall = spread(0.0)
    for k in range(0, NARROW_BINS + 1, LANES):
        around = power[k - 2] + power[k - 1] + power[k] + power[k + 1] + power[k + 2]
        cepstrum.log_spectrum[k] = log(power[k] / (around + 1e-30) + 0.02)
        tracked = noise[k - 2] + noise[k - 1] + noise[k] + noise[k + 1] + noise[k + 2]
        if k < NARROW_BINS:
            fall -= log(minimum(around / tracked, 1.0) + 1e-3)
    fresh, mean = cosine_transform(cepstrum, cepstrum.log_spectrum, 0.5 / NARROW_BINS), opening.mean_cepstrum
    for q in range(0, NARROW_BINS + 1, LANES):
        mean[q] += _PITCH_STEP * spectrum.pace * (fresh[q] - mean[q])
    pitched = ramp(pitch_peak(mean), _UNPITCHED, _PITCH_SPAN)
    beside = _RUMBLE_WEIGHT * (power.values[0] + power.values[1]) + band_mean(power + 2 * LANES, 3 * LANES)
    bump = largest(log(spread(band_mean(power + 2, LANES) / beside + 0.01)))
    opening.bump += max(0.4 * spectrum.pace, 1 / (spectrum.frames_learnt + 1)) * (bump - opening.bump)
    pitched = max(pitched, ramp(opening.bump, _NO_BUMP, _BUMP_SPAN))
    return max(pitched, ramp(total(fall) / NARROW_BINS, _NO_FALL, _FALL_SPAN))
