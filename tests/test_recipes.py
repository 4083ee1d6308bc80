"""What the manual tells contributors holds: its recipes work as written, and lanes are free."""

import re
import subprocess
import sys

import numpy as np
import pytest

import rtmask

from .conftest import ROOT
from .manual import clone
from .signals import decibels, noisy_speech

RECIPES = re.findall(
    r"a new file, `(\S+)`:\n\n```python\n(.*?)```\s+"
    r"In `(\S+)`, import it and add it to `(\w+)`:\n\n```python\n(.*?\n)\n(.*?)```",
    (ROOT / "docs" / "architecture.md").read_text("utf-8"),
    re.DOTALL,
)


def python(folder, *arguments):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """A copy of the project in which both recipes have been followed."""
    folder = clone(tmp_path_factory.mktemp("recipes"))
    for new_file, code, listing, table, import_line, entry in RECIPES:
        (folder / new_file).write_text(code, "utf-8")
        text = (folder / listing).read_text("utf-8").replace("from .", import_line + "from .", 1)
        text = re.sub(rf"\n{table}\b[^{{]*{{\n", rf"\g<0>{entry}", text)
        (folder / listing).write_text(text, "utf-8")
    return folder


def test_both_work_in_the_api_and_on_the_command_line(followed):
    program = """
from rtmask import evaluation, gains
from tests.signals import noise
print(gains.gain("subtraction", 1, 4, threshold_db=0))
found = evaluation.trace(noise(4), 16000, noise_tracker="median")
print(round(float(found.noise[200:].mean() / found.power[200:].mean()), 1))
"""
    assert python(followed, "-c", program).split() == ["0.75", "1.0"]
    usage = python(followed, "-m", "rtmask", "denoise", "--help")
    assert "subtraction," in usage
    assert "median," in usage


def test_the_tests_take_them_up_and_pass(followed):
    # conftest.py would compile every preset first.
    options = "-q --noconftest -p no:cacheprovider tests/test_stream.py tests/test_papers.py -k"
    report = python(
        followed, "-m", "pytest", *options.split(), "(subtraction or median) and not neural"
    )
    assert int(re.search(r"(\d+) passed", report)[1]) > 20


def test_the_sound_does_not_depend_on_the_number_of_lanes(tmp_path):
    lanes = clone(tmp_path) / "rtmask" / "jit" / "lanes.py"
    lanes.write_text(lanes.read_text("utf-8").replace("LANES = 16", "LANES = 8"), "utf-8")
    program = """
import numpy, rtmask, rtmask.jit.lanes
from tests.signals import noisy_speech
numpy.save("output", rtmask.denoise(noisy_speech()[11520:], 16000))
print(rtmask.jit.lanes.LANES)
"""
    assert python(tmp_path, "-c", program) == "8\n"
    expected = rtmask.denoise(noisy_speech()[11520:], 16000)
    assert decibels(np.load(tmp_path / "output.npy") - expected, expected) < -80
