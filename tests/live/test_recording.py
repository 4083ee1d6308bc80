"""What `--record` writes."""

import soundfile

from benchmarks.servers import wait_for
from rtmask.live import recorder

from .simulated import tone, transparent


def test_a_recording_too_long_for_one_wav_goes_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_WAV_FRAMES", 1000)
    cards = transparent()
    writer = recorder.Recorder(tmp_path / "day.wav", cards.intake.capture)

    cards.run(1, tone(100, 16000))
    wait_for((tmp_path / "day-2.wav").exists)
    cards.run(1, tone(100, 16000))
    writer.close()
    written = sum(soundfile.info(path).frames for path in tmp_path.iterdir())
    assert written == cards.intake.capture.denoised.written
