"""What `--record` writes."""

import wave
from pathlib import Path

import pytest
import soundfile

from benchmarks.servers import wait_for
from rtmask.live import recorder

from ..conftest import assert_one_line_failure, cli
from ..signals import largest_step
from .office import run
from .simulated import tone, transparent


def test_a_recording_too_long_for_one_wav_goes_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_WAV_FRAMES", 1000)
    cards = transparent()
    writer = recorder.Recorder(tmp_path / "day.wav", lambda: cards.intake)

    cards.run(1, tone(100, 16000))
    wait_for((tmp_path / "day-2.wav").exists)
    cards.run(1, tone(100, 16000))
    writer.close()
    written = sum(soundfile.info(path).frames for path in tmp_path.iterdir())
    assert written == cards.intake.capture.denoised.written


def test_a_recording_goes_on_through_a_change_of_microphone_without_a_click(tmp_path):
    cards = transparent()
    writer = recorder.Recorder(tmp_path / "day.wav", lambda: cards.intake)
    cards.run(1.003, tone(100, 16000))
    new, microphone = transparent(), tone(150, 16000)
    new.run(0.1, microphone)
    cards = new
    wait_for(lambda: writer._intake is new.intake)
    cards.run(1, microphone)
    writer.close()
    audio, _ = soundfile.read(tmp_path / "day.wav")
    assert len(audio) == pytest.approx(32000, abs=500)
    assert largest_step(audio) < 0.05


def test_a_crash_leaves_a_readable_recording_which_is_not_replaced_unasked(pulse):
    with run(pulse, "--record", "take.wav"):
        wait_for(lambda: Path("take.wav").stat().st_size > 50000)
    assert_one_line_failure(cli("run", "--record", "take.wav", env=pulse.env), "--overwrite")
    with wave.open("take.wav") as recording:
        assert recording.getnframes() > 20000
