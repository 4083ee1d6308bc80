"""Reads a microphone's denoised ring for one output, at a bounded distance. It is compiled.

The *slack* is what is left in the ring after a callback. Its least value over a quarter of a second
is held at a target: gently, by the resampler's speed, or after a stall by a crossfaded jump.
Counts are in samples at the microphone's rate.
"""

import math

from ..engine.samples import float32_at
from ..jit.compiler import kernel
from ..jit.structs import Address, Struct, memory_fence
from .capture import Capture, capture_at
from .resampler import Resampler, sample_at

_WINDOW_SECONDS = 0.25
_STEERING_SECONDS = 4.0
_MOST_STEERING = 0.003  # 5 cents
_JUMP_TOLERANCE_SECONDS = 0.003
_JUMP_FADE_SECONDS = 0.005
_VOLUME_FADE_SECONDS = 0.02
_MOST_SLACK_SECONDS = 1.0
# A longer gap is a stall, which more buffering would not have covered.
_LONGEST_JITTER_SECONDS = 0.1
_REPEAT_SECONDS = 10.0
_CALM_SECONDS = 300.0
_MOST_MARGIN_SECONDS = 0.15


class Reader(Struct):
    capture: Address
    resampler: Resampler
    rate: int  # the output's
    played: int  # samples ever, at that rate
    dropouts: int
    lost: int  # skipped, or not there in time
    least_margin: float
    margin: float  # slack kept beyond one input block; it grows when dropouts repeat
    mean_slack: float
    position: int
    fraction: float
    steering: float
    flowing: int
    starved_for: int
    last_dropout: int  # in samples played
    last_raise: int
    window_length: int
    least_slack: float
    slack_sum: float
    volume: float
    fade_from: int  # how far behind `position` the sound being faded out is
    fade_share: float
    last_sample: float


@kernel
def mix_into(reader: Reader, samples: int, stride: int, count: int, audible: bool) -> None:
    """Add the next `count` samples to every `stride`th float at `samples`, fading in or out."""
    capture, output = capture_at(reader.capture), float32_at(samples)
    ring = capture.denoised
    written = ring.written
    memory_fence()

    speed = capture.rate / reader.rate * (1.0 + reader.steering - capture.glide)
    needed = reader.fraction + count * speed + reader.resampler.taps // 2
    _keep_distance(reader, capture, written - reader.position - needed, count, speed)

    fade_step = 1.0 / (_JUMP_FADE_SECONDS * reader.rate)
    rise = (1.0 if audible else -1.0) / (_VOLUME_FADE_SECONDS * reader.rate)
    position, fraction = reader.position, float(reader.fraction)
    volume, share, sample = reader.volume, reader.fade_share, reader.last_sample
    for n in range(count):
        if reader.flowing:
            sample = sample_at(reader.resampler, ring, position, fraction)
            if share > 0.0:
                old = sample_at(reader.resampler, ring, position - reader.fade_from, fraction)
                sample += share * (old - sample)
                share -= fade_step
            volume = min(max(volume + rise, 0.0), 1.0)
            sample *= volume
            fraction += speed
            position, fraction = position + int(fraction), fraction - int(fraction)
        else:
            # With nothing to play, glide to zero from where the sound stopped.
            sample, volume = (sample * (1.0 - 4 * fade_step) if abs(sample) > 1e-6 else 0.0), 0.0
        output[n * stride] += sample
    # Rounding to float32 must not make a whole sample of it.
    reader.position, reader.fraction = position, min(fraction, 0.9999999)
    reader.volume, reader.fade_share, reader.last_sample = volume, share, sample
    reader.played += count


@kernel
def _keep_distance(
    reader: Reader, capture: Capture, slack: float, count: int, speed: float
) -> None:
    # As two clocks drift, an input block that came just before a callback comes just after it.
    rate, block = capture.rate, capture.largest_block
    target = block + max(reader.margin, reader.least_margin)

    if not reader.flowing:
        reader.starved_for += int(count * speed)
        if slack >= target:
            _resume(reader, capture, math.floor(slack - target))
        return
    if slack < 0:
        reader.flowing, reader.starved_for = 0, int(count * speed)
        reader.dropouts += 1
        return

    reader.least_slack = min(reader.least_slack, slack) if reader.window_length else slack
    reader.slack_sum += slack * count
    reader.window_length += count
    overfull = slack > target + _MOST_SLACK_SECONDS * rate
    if reader.window_length < _WINDOW_SECONDS * reader.rate and not overfull:
        return
    excess = (slack if overfull else reader.least_slack) - target
    reader.mean_slack = reader.slack_sum / reader.window_length
    # A jittery device's calm moments leave up to the margin unused, and that is no stall.
    if excess > target + _JUMP_TOLERANCE_SECONDS * rate:
        reader.position += int(excess)
        reader.fade_from, reader.fade_share = int(excess), 1.0
        # At the start this only sheds what the devices queued while they opened.
        if reader.played > 2 * reader.rate:
            reader.lost += int(excess)
            reader.dropouts += 1
        reader.mean_slack = target
    else:
        steering = excess / (_STEERING_SECONDS * rate)
        reader.steering = min(max(steering, -_MOST_STEERING), _MOST_STEERING)
    reader.window_length, reader.slack_sum = 0, 0.0
    if reader.played - reader.last_raise > _CALM_SECONDS * reader.rate:
        reader.margin, reader.last_raise = reader.margin * 0.75, reader.played


@kernel
def _resume(reader: Reader, capture: Capture, surplus: int) -> None:
    if reader.dropouts:
        reader.lost += max(reader.starved_for, surplus)
        margin = max(reader.margin, reader.least_margin)
        if reader.starved_for < _LONGEST_JITTER_SECONDS * capture.rate + margin:
            since = reader.played - reader.last_dropout
            if reader.last_dropout and since < _REPEAT_SECONDS * reader.rate:
                raised = 1.5 * margin + capture.largest_block
                reader.margin = min(raised, _MOST_MARGIN_SECONDS * capture.rate)
                reader.last_raise = reader.played
            reader.last_dropout = reader.played
    reader.position += surplus
    reader.flowing, reader.fade_share = 1, 0.0
    reader.window_length, reader.slack_sum = 0, 0.0
