"""Whose voice is kept: the user's when it laughs or sings, and a second talker's."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import signal

import rtmask
from corpus import measures
from corpus.mixtures import at_level, from_first_word, in_room
from corpus.reading import Signal, audio_files, read, rms

from . import peers
from .report import Report, Row, add_json_option

RATE, _FULL_RATE = 16000, 48000
Enhance = Callable[[Signal], Signal]

_OTHER_LEVELS_DB = (-8, -12, -16)
_TURN = 5 * RATE
_REST = slice(_TURN + RATE // 4, 2 * _TURN)
# Reverberation time in seconds, and the direct sound over the reverberation in dB.
_FAR_ROOM = 0.5, -3
_USER_ROOMS = (0.2, 30), (0.3, 10), (0.5, 3), (0.8, -3)


def _loss_db(before: Signal, after: Signal) -> float:
    return float(20 * np.log10(rms(before) / rms(after)))


def talkers(corpus: Path) -> list[Signal]:
    return [from_first_word(read(path, RATE), RATE) for path in audio_files(corpus / "clean")]


def outburst_losses(enhance: Enhance, voices: Path, speech: list[Signal]) -> list[float]:
    """The dB that each recording loses when it follows two seconds of speech at its level."""
    losses = []
    for index, path in enumerate(audio_files(voices)):
        lead = at_level(speech[index % len(speech)][: 2 * RATE])
        voice = at_level(read(path, RATE))
        losses.append(_loss_db(voice, enhance(np.concatenate([lead, voice]))[len(lead) :]))
    return losses


def _with_hiss(audio: Signal) -> Signal:
    return audio + np.random.default_rng(0).normal(0, 2e-4, len(audio)).astype(np.float32)


def second_talker(enhance: Enhance, speech: list[Signal]) -> Row:
    """The user speaks for 5 s, rests for 5 and speaks again. Another voice starts after 1 s."""
    found: dict[str, list[float]] = {}
    for index, voice in enumerate(speech):
        voice = at_level(voice)
        user = np.concatenate([np.resize(voice, _TURN), np.zeros(_TURN, np.float32), voice[_TURN:]])
        dry = np.resize(speech[(index + len(speech) // 2) % len(speech)], len(user) - RATE)
        for kind, other in {
            "dry": dry,
            "reverberant": in_room(dry, RATE, *_FAR_ROOM, index),
        }.items():
            other = np.pad(at_level(other, _OTHER_LEVELS_DB[index % 3]), (RATE, 0))
            output = enhance(_with_hiss(user + other))
            found.setdefault(f"{kind} other, dB down", []).append(
                _loss_db(other[_REST], output[_REST])
            )
            found.setdefault("user's SI-SDR", []).append(measures.si_sdr(user, output, RATE))
        alone = at_level(in_room(voice, RATE, *_USER_ROOMS[index % len(_USER_ROOMS)], index))
        found.setdefault("user alone, STOI", []).append(
            measures.stoi(alone, enhance(_with_hiss(alone)), RATE)
        )
    return {name: f"{np.mean(values):.3f}" for name, values in found.items()}


def above_8_khz(preset: str, talkers: list[Signal], keyboards: list[Signal]) -> Row:
    """What the gains take off the typing and off the speech there, during words."""
    treble, losses = signal.butter(8, 8000, "high", fs=_FULL_RATE, output="sos"), []
    for index, voice in enumerate(map(at_level, talkers)):
        keys = at_level(np.resize(keyboards[index % len(keyboards)], len(voice)), -5)
        # Linked channels share their gains, and these two are too faint to sway them.
        parts = np.stack([keys, voice], axis=1) * np.float32(1e-3)
        channels = np.column_stack([_with_hiss(voice + keys), parts])
        output = rtmask.denoise(channels, _FULL_RATE, preset=preset, link_channels=True)[:, 1:]
        words = np.flatnonzero(measures.is_speech(voice, _FULL_RATE).repeat(_FULL_RATE // 100))
        before, after = (signal.sosfilt(treble, audio, axis=0)[words] for audio in (parts, output))
        losses.append(20 * np.log10(before.std(axis=0) / after.std(axis=0)))
    return dict(zip(("typing, dB down", "speech, dB down"), np.mean(losses, axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.voices", description=__doc__)
    add, folder = parser.add_argument, {"type": Path, "metavar": "DIR"}
    add("--corpus", required=True, help="its clean/ has 10 s of each of several talkers", **folder)
    add("--voices", help="clean laughs, screams and songs", **folder)
    add("--full-band", type=Path, nargs="+", metavar="FILE", help="speech with sound above 8 kHz")
    add("--typing", type=Path, nargs="+", metavar="FILE", help="to mix with the full-band speech")
    add("--systems", nargs="+", choices=peers.SYSTEMS, default=[*peers.SYSTEMS])
    add_json_option(parser)
    arguments = parser.parse_args()
    if bool(arguments.full_band) != bool(arguments.typing):
        parser.error("--full-band and --typing go together")
    speech = talkers(arguments.corpus)
    systems = {
        name: functools.partial(peers.enhance, name, rate=RATE) for name in arguments.systems
    }

    def outbursts(enhance: Enhance) -> Row:
        losses = np.array(outburst_losses(enhance, arguments.voices, speech))
        return {
            "lose over 3 dB": f"{(losses > 3).sum()} of {len(losses)}",
            "worst dB": losses.max(),
        }

    with Report(arguments.json) as report:
        rows = [{"system": name} | second_talker(run, speech) for name, run in systems.items()]
        report.table("A second talker, 8 to 16 dB down", rows)
        if arguments.voices:
            rows = [{"system": name} | outbursts(run) for name, run in systems.items()]
            report.table("The user's laughs, screams and songs", rows)
        if arguments.full_band:
            sounds = [
                [read(path, _FULL_RATE)[: 10 * _FULL_RATE] for path in paths]
                for paths in (arguments.full_band, arguments.typing)
            ]
            presets = [name for name in systems if name in rtmask.PRESETS]
            rows = [{"system": name} | above_8_khz(name, *sounds) for name in presets]
            report.table("Typing during speech, above 8 kHz", rows)


if __name__ == "__main__":
    main()
