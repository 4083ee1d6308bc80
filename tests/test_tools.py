"""The constants in the kernels can be derived again."""

import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from tools.fit_polynomials import FITS

from .conftest import ROOT
from .manual import clone
from .signals import noise, speech


@pytest.mark.parametrize("make", FITS)
def test_the_kernels_hold_the_fitted_coefficients(make):
    source = (ROOT / "rtmask" / make.__doc__.split()[-1]).read_text("utf-8")
    written = np.array(re.findall(r"\d\.\d{6}", source), float)
    for coefficient in make().coefficients:
        assert np.abs(written - abs(coefficient)).min() < 1e-5


def test_the_search_mends_a_spoilt_constant_and_writes_it(tmp_path):
    project = clone(tmp_path / "project")
    for kind, audio in {"speech": speech(), "noise": noise(5, slope=1)}.items():
        (tmp_path / kind).mkdir()
        soundfile.write(tmp_path / kind / "mixed.wav", audio, 16000)
    path = project / "rtmask" / "stages" / "opening.py"
    spoilt = re.sub(r"_HISS_DROP = .*", "_HISS_DROP = 0.5", path.read_text("utf-8"))
    path.write_text(spoilt, "utf-8")

    options = "--aim opening --only HISS --scenes 4 --trials 30 --spread 0.6 --write --corpus"
    command = [sys.executable, "-m", "tools.tune", *options.split(), tmp_path]
    report = subprocess.check_output(command, cwd=project, text=True)
    before, _, after, _ = map(float, re.findall(r"first /s/, dB lost: ([\d.]+)", report))
    assert after < before / 2
    changed = set(path.read_text("utf-8").splitlines()) - set(spoilt.splitlines())
    assert changed == {f"{n} = {float(v)}" for n, v in re.findall(r"\.(\w+): \S+ -> (\S+)", report)}
    assert changed
