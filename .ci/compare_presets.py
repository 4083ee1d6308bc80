"""Fails unless every preset sounds the same in this Python and in the one that is named."""

import io
import subprocess
import sys

import numpy as np

from tests.signals import decibels, noisy_speech, pcm, span

MOST_DIFFERENCE_DB = -50
# The last has a frame whose length is not a product of small primes.
RATES = 16000, 48000, 11025

PROGRAM = """
import io, sys, numpy, rtmask
outputs = {
    f"{preset}, {audio.dtype} at {rate} Hz": rtmask.denoise(audio, int(rate), preset=preset)
    for rate, audio in numpy.load(io.BytesIO(sys.stdin.buffer.read())).items()
    for preset in rtmask.PRESETS
}
numpy.savez(sys.stdout.buffer, **outputs)
"""


def outputs(python, inputs):
    saved = io.BytesIO()
    np.savez(saved, **inputs)
    made = subprocess.check_output([python, "-c", PROGRAM], input=saved.getvalue())
    return np.load(io.BytesIO(made))


def main(other_python):
    inputs = {str(rate): noisy_speech(rate)[span(0, 3, rate)] for rate in RATES}
    inputs["48000"] = pcm(inputs["48000"])
    theirs, ours = outputs(other_python, inputs), outputs(sys.executable, inputs)
    failures = 0
    for case, expected in ours.items():
        difference = decibels(theirs[case].astype(float) - expected, expected)
        failures += not difference < MOST_DIFFERENCE_DB
        print(f"{case}: the difference is at {difference:.0f} dB")
    print(f"{len(ours) - failures} passed, {failures} failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
