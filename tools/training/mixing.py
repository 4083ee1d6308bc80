"""An endless supply of noisy clips and what should be left of them, mixed on the device."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .recordings import ROOM_SAMPLES, Library
from .synthetic import RATE
from .tracks import Composer, Track, with_words

# A room's first 25 ms are part of the voice. What is kept of the rest dies away this fast.
_EARLY_SECONDS, _KEPT_DECAY_SECONDS = 0.025, 0.03
# Shares of the clips, and the SNR in dB that so many lie under.
_SNR_QUANTILES = {0.0: -9.0, 0.1: -3.0, 0.8: 24.0, 0.93: 40.0, 1.0: 80.0}
# Powers, over the talker's and over the noise's.
_FAINTEST_WORDS, _MOST_BURIED = 1e-3, 0.15
_HANGOVER_BLOCKS = 10
_FADE_SECONDS = 0.1


class Clips(NamedTuple):
    """(clips, samples), with the talker at about unit level."""

    noisy: Tensor
    clean: Tensor
    speaking: Tensor  # for each 10 ms, 1 if words that are to be kept can be heard
    nearest: Tensor  # for each clip, 1 if other talkers are to be removed


def _gain(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _size(values: Tensor) -> Tensor:
    return torch.linalg.vector_norm(values, dim=1, keepdim=True) + 1e-9


class Mixer:
    """A batch depends only on its seed. Sounds are spectra until they are added up."""

    def __init__(
        self, library: Library, device: torch.device, rate: int, nearest_share: float
    ) -> None:
        self._composer = Composer(library, device, full_band=rate == RATE)
        self._device, self._rate, self._nearest_share = device, rate, nearest_share
        self._random = torch.Generator(device)
        tails = torch.fft.rfft(torch.from_numpy(library.tails).to(device))
        self._tails = torch.fft.irfft(tails, ROOM_SAMPLES * rate // RATE)

    def mix(self, count: int, seconds: int, seed: int) -> Clips:
        self._random.manual_seed(seed)
        self._composer.random.seed(seed)
        self._count, self._seconds = count, seconds
        self._time = torch.arange(seconds * self._rate, device=self._device) / self._rate
        self._hertz = torch.fft.rfftfreq(len(self._time), 1 / self._rate, device=self._device)

        # Level tells the nearest talker from another, so in those clips both keep to theirs.
        nearest_count = round(self._nearest_share * count)
        nearest = torch.arange(count, device=self._device)[:, None] < nearest_count
        tracks = [self._composer.talker(seconds, calm=row < nearest_count) for row in range(count)]
        dry = self._spectra(tracks)
        is_words = self._per_sample(
            with_words(tracks, seconds, 20).to(self._device, non_blocking=True)
        )
        speaks = nearest | self._chance(0.89)
        heard, user, other = self._talkers(dry, nearest)
        clean, words = user + other, user * is_words + other * is_words.roll(1, 0)
        blast, bearable = self._blast()
        noise = self._noise(dry, torch.where(speaks, self._snr(), self._uniform(0, 20)), blast)
        speaks = speaks & bearable
        noisy, clean = self._through_a_device(heard * speaks + noise, clean * speaks)
        return Clips(noisy, clean, self._speaking(words * speaks, noise), nearest[:, 0].float())

    def _speaking(self, words: Tensor, noise: Tensor) -> Tensor:
        """Words that are buried do not count, or every loud noise would seem to hide some."""
        said, masking = (
            self._powers(words, 100),
            self._powers(noise.diff(prepend=noise[:, :1]), 100),
        )
        masking = torch.minimum(8 * masking, self._powers(noise, 100))  # rumble masks little
        heard = said > (_MOST_BURIED * masking).clamp(min=_FAINTEST_WORDS)
        held = functional.pad(heard.float(), (_HANGOVER_BLOCKS, 0))
        return functional.max_pool1d(held, _HANGOVER_BLOCKS + 1, 1)[:, 0]

    def _powers(self, audio: Tensor, per_second: int) -> Tensor:
        return audio.square().view(self._count, 1, self._seconds * per_second, -1).mean(-1)

    def _uniform(self, low: float, high: float, columns: int = 1) -> Tensor:
        drawn = torch.rand(self._count, columns, generator=self._random, device=self._device)
        return low + (high - low) * drawn

    def _chance(self, share: float | Tensor) -> Tensor:
        return self._uniform(0, 1) < share

    def _snr(self) -> Tensor:
        share, points = self._uniform(0, 1), list(_SNR_QUANTILES.items())
        snr = torch.full_like(share, points[0][1])
        for (low, below), (high, above) in pairwise(points):
            snr += (above - below) * ((share - low) / (high - low)).clamp(0, 1)
        return snr

    def _spectra(self, tracks: list[Track]) -> Tensor:
        played = self._composer.play(tracks, self._seconds * RATE)
        return torch.fft.rfft(played)[:, : len(self._hertz)] * (self._rate / RATE)

    def _audio(self, spectra: Tensor) -> Tensor:
        return torch.fft.irfft(spectra, len(self._time))

    def _coloured(self, spectra: Tensor, spread_db: float, tilt: float, tilts: float) -> Tensor:
        """Through a random smooth response, at the same level. `tilt` is in dB an octave."""
        octaves = torch.log2(self._hertz.clamp(min=40) / 1000)
        orders = torch.arange(1, 9, device=self._device)[:, None]
        ripples = torch.cos(orders * (octaves + 4.7) * 0.36) / orders.sqrt()
        depths = self._uniform(-1.5, 1.5, len(ripples)) * self._uniform(0, spread_db)
        slope = tilt + self._uniform(-tilts, tilts) + self._uniform(-tilts, tilts)
        result = spectra * _gain(depths @ ripples + slope * octaves)
        return result * (_size(spectra) / _size(result))

    def _some_tails(self) -> Tensor:
        tails = self._tails[self._uniform(0, len(self._tails) - 1e-3)[:, 0].long()]
        return tails / _size(tails)

    def _in_room(self, dry: Tensor, tails: Tensor) -> tuple[Tensor, Tensor]:
        """As a microphone hears it, and as it should come out."""
        late = (self._time[: tails.shape[1]] - _EARLY_SECONDS).clamp(min=0)
        heard, wanted = (
            dry * (1 + torch.fft.rfft(tail, len(self._time)))
            for tail in (tails, tails * torch.exp(-late / _KEPT_DECAY_SECONDS))
        )
        level = _size(dry) / _size(heard)
        return self._audio(heard) * level, self._audio(wanted) * level

    def _talkers(self, dry: Tensor, nearest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What is heard, and what is kept of the user and of a second talker, if there is one."""
        low_cut = self._uniform(45, 130) / self._hertz.clamp(min=1)
        voice = self._coloured(dry, 4.5, 0, 1.3) * (1 + low_cut**6).rsqrt()
        tails = self._some_tails()
        echo = _gain(self._uniform(-24, -4) + self._uniform(0, 12) * self._chance(0.4))
        echo = echo * self._chance(0.55)
        user, clean_user = self._in_room(voice, tails * echo)

        farther = torch.where(self._chance(0.6), _gain(self._uniform(-4, 12)).maximum(echo), echo)
        muffled = _gain(self._uniform(-2, 0.5) * torch.log2(self._hertz.clamp(min=500) / 500))
        other, clean_other = self._in_room(voice.roll(1, 0) * muffled, tails * farther)
        level = _gain(torch.where(nearest, self._uniform(-19, -7), self._uniform(-20, 3)))
        level = level * self._chance(torch.where(nearest, 0.8, 0.17))

        rest_begins = self._uniform(2, 0.7 * self._seconds)
        rest = self._between_times(rest_begins, rest_begins + self._uniform(1, 7))
        holds_forth = 1 - rest * (nearest & self._chance(0.7))
        user, clean_user = user * holds_forth, clean_user * holds_forth
        waits = nearest & self._chance(0.4)
        level = level * torch.where(waits, self._between_times(rest_begins + 0.2, math.inf), 1)

        talking = (self._powers(user, 20) > 0.02).float()
        # Until the user has been heard, whoever speaks is the nearest.
        known = self._per_sample((talking.cumsum(-1) / 6).clamp(max=1))
        resting = self._per_sample(1 - functional.max_pool1d(talking, 7, 1, 3))
        # A talker who is to be kept takes turns, as in an interview.
        other_speaks = torch.where(nearest, torch.maximum(known, self._chance(0.15)), resting)
        level = level * other_speaks
        return user + other * level, clean_user, clean_other * level * (1 - known * nearest)

    def _between_times(self, begin: Tensor, end: Tensor | float) -> Tensor:
        return (torch.minimum(self._time - begin, end - self._time) / _FADE_SECONDS).clamp(0, 1)

    def _per_sample(self, values: Tensor) -> Tensor:
        return functional.interpolate(values, len(self._time), mode="linear")[:, 0]

    def _noise(self, voices: Tensor, snr: Tensor, blast: Tensor) -> Tensor:
        """Up to four noises. Babble is made of `voices`."""
        spectra = self._spectra([self._composer.noise(self._seconds) for _ in range(self._count)])
        babble = self._chance(0.11)
        spectra = torch.where(babble, self._babble(voices), spectra)
        echo = _gain(self._uniform(-12, 10)) * self._chance(torch.where(babble, 0.85, 0.35))
        room = 1 + torch.fft.rfft(self._some_tails() * echo, len(self._time))
        spectra = self._coloured(spectra * room, 7, -0.5, 2.4)
        # Judged by what is audible: rumble can be far stronger than speech and still be faint.
        audible = 0.8 * _size(spectra * (self._hertz / 500).clamp(max=1)) + 0.2 * _size(spectra)
        single = self._audio(spectra) * (len(self._time) / 2**0.5 / audible)

        noise = single * torch.where(self._chance(0.3), _gain(6 * self._wander(2)), 1)
        for shift, share in ((1, 0.55), (2, 0.2)):
            noise += single.roll(shift, 0) * (_gain(self._uniform(-28, -2)) * self._chance(share))
        return noise * _gain(-snr) + single.roll(3, 0) * blast

    def _blast(self) -> tuple[Tensor, Tensor]:
        """The gain of something loud that starts or stops, and when talkers can bear it."""
        after = self._time > self._uniform(0.1, 0.8) * self._seconds
        stops, decibels = self._chance(0.7), self._uniform(-12, 28)
        sounding = self._chance(0.1) & (after ^ stops) & (stops | (decibels < 8))
        return _gain(decibels) * sounding, ~(sounding & (decibels > 8))

    def _wander(self, changes_per_second: int) -> Tensor:
        return self._per_sample(self._uniform(-1, 1, changes_per_second * self._seconds)[:, None])

    def _babble(self, voices: Tensor) -> Tensor:
        count = voices.shape[0]
        chosen = self._uniform(0, 1, count) < self._uniform(3, 20) / count
        weights = (chosen + torch.eye(count, device=self._device).roll(2, 1)).fill_diagonal_(0)
        weights = weights * self._uniform(0.4, 1, count)
        # Shifted in time, so that they do not all begin with a pause.
        delay = self._uniform(0, self._seconds) * self._hertz % 1
        shifted = torch.view_as_real(voices * torch.polar(torch.ones_like(delay), -6.2832 * delay))
        return torch.view_as_complex((weights @ shifted.flatten(1)).view_as(shifted))

    def _through_a_device(self, noisy: Tensor, clean: Tensor) -> tuple[Tensor, Tensor]:
        """A microphone that wakes late, distorts or rides its gain, and a narrow channel."""
        asleep = self._chance(0.04) & (self._time < _gain(self._uniform(-30, 0)))
        gain = torch.where(asleep, _gain(self._uniform(-100, -20)), 1)
        gain = gain * _gain(5 * self._wander(1) * self._chance(0.15))
        gain = gain * (1 + (noisy * self._uniform(0.15, 0.9) * self._chance(0.06)) ** 4) ** -0.25

        kind, hertz = self._uniform(0, 1), self._hertz.clamp(min=1)
        top = torch.where(kind < 0.65, self._uniform(0.9, 1) * self._rate / 2, 1e6)
        if self._rate == RATE:
            top = torch.where(kind < 0.3, self._uniform(7500, 22000), top)
        else:
            top = torch.where(kind < 0.23, self._uniform(2500, 7500), top)
            top = torch.where(kind < 0.16, self._uniform(3400, 4100), top)
        low = torch.where(kind < 0.09, self._uniform(150, 350), 1)
        response = ((1 + (low / hertz) ** 6) * (1 + (hertz / top).clamp(max=2) ** 60)).rsqrt()
        response = response * ((hertz <= 4000) | (kind >= 0.16) | (self._rate == RATE))
        noisy, clean = (self._audio(torch.fft.rfft(x * gain) * response) for x in (noisy, clean))
        return noisy, clean
