"""No preset gets worse on real speech.

These run when RTMASK_CORPUS names a folder that holds `voicebank/`, `noizeus/` and `dns/`, each
with `clean/` and `noisy/`, and `voices/`. docs/benchmarks.md says where they are published.
"""

import functools
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rtmask
from benchmarks import gate, voices
from corpus import measures
from corpus.reading import audio_files, read
from tools.aims import fricatives

from .signals import NEURAL_PRESETS, SOUND_PRESETS, decibels, noise

CORPUS = Path(os.environ.get("RTMASK_CORPUS", ""))
pytestmark = pytest.mark.skipif(not CORPUS.name, reason="RTMASK_CORPUS is not set")

# Every so many files. Each step shares no factor with the period of the set's conditions.
STEPS = {"voicebank": 13, "noizeus": 67, "dns": 7}
# The mean PESQ and STOI on each of those. Raise a row when its preset gets better.
SCORES = {
    "default": [(2.623, 0.929), (2.456, 0.845), (1.713, 0.909)],
    "low-latency": [(2.583, 0.919), (2.377, 0.825), (1.665, 0.899)],
    "neural": [(2.781, 0.937), (2.815, 0.891), (2.377, 0.95)],
    "neural-large": [(2.745, 0.943), (2.878, 0.899), (2.52, 0.956)],
    "neural-low-latency": [(2.711, 0.937), (2.677, 0.874), (2.227, 0.944)],
    "nearest-talker": [(2.696, 0.942), (2.862, 0.895), (2.515, 0.953)],
    "paper": [(2.234, 0.917), (2.349, 0.823), (1.437, 0.884)],
}
PESQ_SLACK, STOI_SLACK = 0.01, 0.002


@functools.cache
def pairs(name):
    clean_files, found = {path.stem: path for path in audio_files(CORPUS / name / "clean")}, []
    for path in audio_files(CORPUS / name / "noisy")[:: STEPS[name]]:
        rate = soundfile.info(path).samplerate
        clean = clean_files.get(path.stem) or clean_files[path.stem.split("_")[0]]
        found.append((read(clean, rate), read(path, rate), rate))
    return found


def denoising(preset):
    return functools.partial(rtmask.denoise, sample_rate=16000, preset=preset)


def score(name, preset):
    scores = []
    for clean, noisy, rate in pairs(name):
        output = rtmask.denoise(noisy, rate, preset=preset)
        scores.append([measure(clean, output, rate) for measure in (measures.pesq, measures.stoi)])
    return tuple(np.mean(scores, axis=0).round(3).tolist())


@pytest.mark.parametrize("preset", rtmask.PRESETS)
def test_scores_have_not_fallen(preset):
    found = [score(name, preset) for name in STEPS]
    assert preset in SCORES, f"add the row {preset!r}: {found}"
    assert (np.subtract(SCORES[preset], found) <= [PESQ_SLACK, STOI_SLACK]).all(), found


@pytest.mark.parametrize("preset", SOUND_PRESETS)
def test_the_gate_seldom_opens_on_noise_and_misses_little_speech(preset):
    found = gate.measure(CORPUS / "dns", preset)
    most_starts, most_missed = (1, 2) if preset in NEURAL_PRESETS else (8.5, 5)
    if preset == "nearest-talker":  # it takes the user's faintest words for someone else's
        most_missed = 2.5
    assert found["a minute"] <= most_starts
    assert found["% of clear speech missed"] < most_missed


def test_nearest_talker_removes_real_voices_and_spares_a_user_who_is_alone():
    talkers = voices.talkers(CORPUS / "dns")
    nearest, large = (
        {name: float(value) for name, value in voices.second_talker(enhance, talkers).items()}
        for enhance in map(denoising, ("nearest-talker", "neural-large"))
    )
    assert nearest["dry other, dB down"] > 15
    assert nearest["reverberant other, dB down"] > 24
    assert nearest["user alone, STOI"] > large["user alone, STOI"] - 0.005
    assert large["dry other, dB down"] < 1


@pytest.mark.parametrize("preset", NEURAL_PRESETS)
def test_real_laughs_screams_and_songs_are_kept(preset):
    talkers = voices.talkers(CORPUS / "dns")
    losses = np.array(voices.outburst_losses(denoising(preset), CORPUS / "voices", talkers))
    assert (losses > 3).sum() <= {"neural-large": 1, "nearest-talker": 3}.get(preset, 2)


@pytest.mark.parametrize("preset", ["default", "low-latency"])
def test_a_real_s_as_the_very_first_sound_is_kept(preset):
    losses, rate = [], 16000
    for path in audio_files(CORPUS / "voicebank" / "clean")[::3]:
        clean = read(path, rate)
        for start, stop in fricatives(clean, rate):
            sound = (clean + noise(len(clean) / rate, rate, clean.std() / 30, slope=1))[start:]
            output = rtmask.denoise(sound, rate, preset=preset)
            losses.append(-decibels(output[: stop - start], sound[: stop - start]))
    assert len(losses) > 10
    assert max(losses) < 3
