"""Decides what a talker says and what a noise does in each clip, and plays that on the device."""

import itertools
import math
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .recordings import Library, Recording, phrases
from .synthetic import RATE

_NOISE_SHARES = {
    "noise": 66,
    "coloured": 12,
    "machine": 6,
    "clatter": 7,
    "crackle": 3,
    "tune": 3,
    "signals": 3,
}
_OUTBURST_SHARES = {"lively": 5, "speech": 2, "scream": 3, "laugh": 2, "held_vowel": 12}
_FADE_SAMPLES = RATE // 200


class Piece(NamedTuple):
    """A stretch of the library, played from sample `begin` of a clip to sample `end`."""

    begin: float
    end: float
    source: float
    speed: float
    gain: float
    is_wordless: bool = False  # a sound of the voice that is kept, but is not speech


Track = list[Piece]


class Composer:
    """Draws tracks. With `full_band`, most talkers are those with sound above 10 kHz."""

    def __init__(self, library: Library, device: torch.device, *, full_band: bool) -> None:
        self.random = Random()
        self._kinds = library.kinds
        self._samples = torch.from_numpy(library.samples).to(device)

        def weight(recording: Recording) -> float:
            # Long recordings come up more often, but do not crowd out the variety of short ones.
            return math.sqrt(recording.cuts[-1]) * (6 if full_band and recording.full_band else 1)

        self._weights = {
            kind: list(itertools.accumulate(map(weight, recordings)))
            for kind, recordings in library.kinds.items()
        }

    def _between(self, low: float, high: float) -> float:
        return low * (high / low) ** self.random.random()

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _pick(self, shares: dict[str, int]) -> tuple[str, Recording]:
        kinds = [kind for kind in shares if kind in self._kinds]
        (kind,) = self.random.choices(kinds, [shares[kind] for kind in kinds])
        return kind, self.random.choices(self._kinds[kind], cum_weights=self._weights[kind])[0]

    def talker(self, seconds: float, *, calm: bool) -> Track:
        """One voice at another pitch, with pauses, breaths, and now and then an outburst."""
        spoken = phrases(self._pick({"speech": 87, "lively": 10, "whisper": 3})[1])
        first = self.random.randrange(len(spoken))
        speed = self._between(0.72, 1.5) if self._chance(0.12) else self._between(0.86, 1.18)
        unevenness_db = self.random.uniform(0, 2 if calm else 4)
        excitable = self._chance(0.08 if calm else 0.4)
        track: Track = []
        now = RATE * self._between(0.15, seconds / 3) if self._chance(0.6) else 0.0
        for source, length in itertools.cycle(spoken[first:] + spoken[:first]):
            if now >= seconds * RATE:
                break
            gain = 10 ** (self.random.gauss(0, unevenness_db) / 20)
            skipped = 0 if now else self.random.uniform(0, length / 2)
            if excitable and self._chance(0.45 if track else 0.2):
                track.append(self._outburst(now))
            else:
                end = now + (length - skipped) / speed
                track.append(Piece(now, end, source + skipped, speed, gain))
            now = track[-1].end
            if self._chance(0.4):
                now += RATE * self._between(0.1, 2.5 if self._chance(0.7) else 0.7 * seconds)
                if self._chance(0.15):
                    track.append(self._breath(now))
                    now = track[-1].end + RATE * self.random.uniform(0.02, 0.15)
        return track

    def _outburst(self, now: float) -> Piece:
        kind, recording = self._pick(_OUTBURST_SHARES)
        source, length = self.random.choice(phrases(recording))
        speeds = {"lively": (0.9, 2.4), "speech": (1.3, 2.8)}.get(kind, (0.85, 1.2))
        speed = self._between(*speeds)
        end = now + min(length / speed, 5 * RATE)
        is_wordless = kind not in ("lively", "speech") or speed > (
            1.35 if kind == "lively" else 1.9
        )
        return Piece(now, end, source, speed, self._between(0.6, 3.5), is_wordless)

    def _breath(self, now: float) -> Piece:
        ((source, length),) = phrases(self._pick({"breath": 1})[1])
        return Piece(now, now + length, source, 1, self._between(0.01, 0.06), is_wordless=True)

    def noise(self, seconds: float) -> Track:
        """A noise that goes on, one that comes and goes, or several in turn."""
        manner = self.random.choices(("steady", "sporadic", "changing"), (68, 14, 18))[0]
        track: Track = []
        now, recording, speed = 0.0, None, 1.0
        while now < seconds * RATE:
            if (
                recording is None
                or manner == "changing"
                or self._chance(0.4 * (manner != "steady"))
            ):
                recording = self._pick(_NOISE_SHARES)[1]
                speed = self._between(0.45, 2.0) if self._chance(0.3) else self._between(0.8, 1.25)
            wanted, gap, gain = seconds, -_FADE_SAMPLES / RATE, 1.0
            if manner == "sporadic":
                wanted, gap = self._between(0.15, 2), self._between(0.1, 3)
            elif manner == "changing":
                wanted = self.random.uniform(0.2, 0.7) * seconds
            if manner != "steady":
                gain = self._between(0.15, 1)
            length = min(wanted * RATE * speed, recording.cuts[-1])
            source = recording.start + self.random.uniform(0, recording.cuts[-1] - length)
            track.append(Piece(now, now + length / speed, source, speed, gain))
            now = track[-1].end + gap * RATE
        return track

    def play(self, tracks: list[Track], length: int) -> Tensor:
        """The tracks as (clips, `length`) samples at `RATE`."""
        most, never = max(map(len, tracks)), Piece(length, length, 0, 0, 0)
        rows = [track + [never] * (most - len(track)) for track in tracks]
        pieces = torch.tensor(rows, dtype=torch.float64).to(self._samples.device, non_blocking=True)
        now = torch.arange(length, dtype=torch.float64, device=pieces.device)
        begins = pieces[..., 0].contiguous()
        playing = torch.searchsorted(begins, now.repeat(len(tracks), 1), right=True, out_int32=True)
        return _sampled(self._samples, pieces, playing, now)


def with_words(tracks: list[Track], seconds: int, per_second: int) -> Tensor:
    """For each track, 0 while a wordless sound plays or dies away, and otherwise 1."""
    marks, step = np.ones((len(tracks), 1, seconds * per_second), np.float32), RATE / per_second
    for own, track in zip(marks, tracks, strict=True):
        for piece in track:
            own[0, int(piece.begin / step) :] = not piece.is_wordless
    return torch.from_numpy(marks)


@torch.compile(dynamic=True)
def _sampled(samples: Tensor, pieces: Tensor, playing: Tensor, now: Tensor) -> Tensor:
    index = (playing.long() - 1).clamp(min=0)
    begin, end, source, speed, gain = (column.gather(1, index) for column in pieces.unbind(-1)[:5])
    fade = (torch.minimum(now - begin, end - now) / _FADE_SAMPLES).clamp(0, 1)
    position = (source + (now - begin) * speed).clamp(0, len(samples) - 2)
    before = position.long()
    between = (position - before).float()
    value = torch.lerp(samples[before].float(), samples[before + 1].float(), between)
    return value * (gain * fade).float()
