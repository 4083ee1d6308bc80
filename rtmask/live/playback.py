"""The output's callback: read the ring at a bounded distance behind the microphone. It is compiled.

The *slack* is what is left in the ring after a callback. Its least value over a quarter of a second
is held at a target: gently, by the resampler's speed, or after a stall by a crossfaded jump.
Counts are in samples at the microphone's rate.
"""

import math

from ..engine.samples import float32_at
from ..jit.compiler import kernel
from ..jit.structs import Struct, memory_fence, pointer_to
from .capture import Capture
from .resampler import Resampler, sample_at

_WINDOW_SECONDS = 0.25
_STEERING_SECONDS = 4.0
_MOST_STEERING = 0.003  # 5 cents
_LEAST_MARGIN_SECONDS = 0.0005
_JUMP_TOLERANCE_SECONDS = 0.003
_FADE_SECONDS = 0.005
_FIRST_FADE_SECONDS = 0.1
_MOST_SLACK_SECONDS = 1.0
# A longer gap is a stall, which more buffering would not have covered.
_LONGEST_JITTER_SECONDS = 0.1
_REPEAT_SECONDS = 10.0
_CALM_SECONDS = 300.0
_MOST_MARGIN_SECONDS = 0.15


class Playback(Struct):
    capture: Capture
    resampler: Resampler
    rate: int
    channels: int
    muted: int
    faults: int  # callbacks that the device flagged
    played: int  # frames ever, at the output's rate
    dropouts: int
    lost: int  # skipped, or not there in time
    margin: float  # slack kept beyond one input block; it grows when dropouts repeat
    mean_slack: float
    position: int
    fraction: float
    steering: float
    flowing: int
    starved_for: int
    last_dropout: int  # in frames played
    last_raise: int
    window_frames: int
    least_slack: float
    slack_sum: float
    volume: float
    fade_from: int  # how far behind `position` the sound being faded out is
    fade_share: float
    last_sample: float


_playback_at = pointer_to(Playback)


def on_output(_input: int, samples: int, frames: int, _times: int, flags: int, address: int) -> int:
    """A `PaStreamCallback`."""
    playback = _playback_at(address)
    capture, output = playback.capture, float32_at(samples)
    frames, flags = frames & 0xFFFFFFFF, flags & 0xFFFFFFFF
    playback.faults += flags != 0
    written = capture.denoised.written
    memory_fence()

    speed = capture.rate / playback.rate * (1.0 + playback.steering)
    needed = playback.fraction + frames * speed + playback.resampler.taps // 2
    _keep_distance(playback, written - playback.position - needed, frames, speed)

    fade_step = 1.0 / (_FADE_SECONDS * playback.rate)
    rise = fade_step if playback.dropouts else 1.0 / (_FIRST_FADE_SECONDS * playback.rate)
    position, fraction = playback.position, float(playback.fraction)
    volume, share, sample = playback.volume, playback.fade_share, playback.last_sample
    for frame in range(frames):
        if playback.flowing:
            sample = sample_at(playback.resampler, capture.denoised, position, fraction)
            if share > 0.0:
                old = position - playback.fade_from
                sample += share * (
                    sample_at(playback.resampler, capture.denoised, old, fraction) - sample
                )
                share -= fade_step
            volume = max(volume - fade_step, 0.0) if playback.muted else min(volume + rise, 1.0)
            sample = min(max(sample * volume, -1.0), 1.0)
            fraction += speed
            position, fraction = position + int(fraction), fraction - int(fraction)
        else:
            # With nothing to play, glide to zero from where the sound stopped.
            sample, volume = (sample * (1.0 - 4 * fade_step) if abs(sample) > 1e-6 else 0.0), 0.0
        for channel in range(playback.channels):
            output[frame * playback.channels + channel] = sample
    # Rounding to float32 must not make a whole sample of it.
    playback.position, playback.fraction = position, min(fraction, 0.9999999)
    playback.volume, playback.fade_share, playback.last_sample = volume, share, sample
    playback.played += frames
    return 0


@kernel
def _keep_distance(playback: Playback, slack: float, frames: int, speed: float) -> None:
    rate = playback.capture.rate
    # As two clocks drift, an input block that came just before a callback comes just after it.
    block = playback.capture.largest_block
    target = block + max(playback.margin, _LEAST_MARGIN_SECONDS * rate)

    if not playback.flowing:
        playback.starved_for += int(frames * speed)
        if slack >= target:
            _resume(playback, math.floor(slack - target))
        return
    if slack < 0:
        playback.flowing, playback.starved_for = 0, int(frames * speed)
        playback.dropouts += 1
        return

    playback.least_slack = min(playback.least_slack, slack) if playback.window_frames else slack
    playback.slack_sum += slack * frames
    playback.window_frames += frames
    overfull = slack > target + _MOST_SLACK_SECONDS * rate
    if playback.window_frames < _WINDOW_SECONDS * playback.rate and not overfull:
        return
    excess = (slack if overfull else playback.least_slack) - target
    playback.mean_slack = playback.slack_sum / playback.window_frames
    # A jittery device's calm moments leave up to the margin unused, and that is no stall.
    if excess > block + playback.margin + _JUMP_TOLERANCE_SECONDS * rate:
        playback.position += int(excess)
        playback.fade_from, playback.fade_share = int(excess), 1.0
        # At the start this only sheds what the devices queued while they opened.
        if playback.played > 2 * playback.rate:
            playback.lost += int(excess)
            playback.dropouts += 1
        playback.mean_slack = target
    else:
        steering = excess / (_STEERING_SECONDS * rate)
        playback.steering = min(max(steering, -_MOST_STEERING), _MOST_STEERING)
    playback.window_frames, playback.slack_sum = 0, 0.0
    if playback.played - playback.last_raise > _CALM_SECONDS * playback.rate:
        playback.margin, playback.last_raise = playback.margin * 0.75, playback.played


@kernel
def _resume(playback: Playback, surplus: int) -> None:
    rate = playback.capture.rate
    if playback.dropouts:
        playback.lost += max(playback.starved_for, surplus)
        if playback.starved_for < _LONGEST_JITTER_SECONDS * rate + playback.margin:
            since = playback.played - playback.last_dropout
            if playback.last_dropout and since < _REPEAT_SECONDS * playback.rate:
                raised = 1.5 * playback.margin + playback.capture.largest_block
                playback.margin = min(raised, _MOST_MARGIN_SECONDS * rate)
                playback.last_raise = playback.played
            playback.last_dropout = playback.played
    playback.position += surplus
    playback.flowing, playback.fade_share = 1, 0.0
    playback.window_frames, playback.slack_sum = 0, 0.0
