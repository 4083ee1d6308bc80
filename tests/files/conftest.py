import pytest
import soundfile

from .media import AUDIO, RATE


@pytest.fixture(autouse=True)
def _source(here):
    soundfile.write("in.wav", AUDIO, RATE)
