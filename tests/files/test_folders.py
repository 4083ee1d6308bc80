"""One file never stops a folder, and the summary accounts for every file."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import soundfile

from rtmask import denoise_file, denoise_files
from rtmask.errors import AudioFileError
from rtmask.files import batch, single

from ..conftest import cli
from ..signals import noisy_speech, pause_drop
from .media import PICTURE, assert_denoised, decode, ffmpeg, posix_only

TREE = ["a.wav", "day 2/a.wav", "day 2/b.FLAC"]


@pytest.fixture(autouse=True)
def _talks(_source):
    Path("talks/day 2").mkdir(parents=True)
    for name in TREE:
        soundfile.write(f"talks/{name}", noisy_speech(), 16000)


def tree(folder):
    paths = Path(folder).rglob("*")
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def test_the_summary_accounts_for_every_file():
    Path("talks/bad.wav").write_bytes(b"RIFF nonsense")
    Path("talks/notes.txt").write_text("not audio")
    Path("talks/._a.wav").write_text("from a Mac")
    Path("out").mkdir()
    Path("out/a.wav").write_text("made with another preset")
    result = cli("denoise", "talks", "-o", "out", "--jobs", "2")
    problem, summary = result.stderr.splitlines()
    assert (result.returncode, "bad.wav" in problem) == (1, True)
    assert summary.startswith("2 denoised into ")
    assert summary.endswith(
        "1 already there and left as they were (--overwrite redoes them), 1 not audio,"
        " 1 hidden or earlier output, 1 failed"
    )
    assert tree("out") == TREE


def test_files_are_taken_by_what_they_hold():
    names = ["a.3gp", "a.m4b", "a.m4v", "a.MTS", "no extension"]
    for name in names:
        ffmpeg(f"-c:a aac {'-f ipod' * (' ' in name)} 'talks/{name}'")
    ffmpeg("talks/silent.mp4 -frames:v 1 talks/photo.png", PICTURE)
    ffmpeg("-t 0.1 -write_xing 0 -id3v2_version 0 -f mp3 talks/lookalike.bin")
    report = denoise_files("talks", "out")
    assert (tree("out"), report.failed) == (sorted(TREE + names), {})
    assert {path.stem for path in report.not_audio} == {"lookalike", "photo", "silent"}
    for name in names:
        assert_denoised(decode(f"out/{name}"), decode(f"talks/{name}"))


@posix_only
def test_loops_long_names_and_pipes_stop_nothing():
    Path("talks/loop.wav").symlink_to("loop.wav")
    Path("talks/again").symlink_to(".")
    os.mkfifo("talks/pipe.wav")
    long = Path("in.wav").rename("x" * 248 + ".wav")
    report = denoise_files(["talks", long])
    assert sorted(path.name for path in report.failed) == [
        "again",
        "loop.wav",
        "pipe.wav",
        long.name,
    ]
    assert all(path.name[:100] in problem for path, problem in report.failed.items())
    assert tree("talks.denoised") == TREE
    assert denoise_files(long, "out").done


def dying_on_the_first(source, *others):
    if source.parent.name == "talks":
        assert multiprocessing.parent_process()
        os.kill(os.getpid(), signal.SIGTERM)
    return single.denoise_to(source, *others)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_that_is_killed_fails_only_its_own_file(monkeypatch):
    denoise_file("in.wav", "a.mp3")  # whose leavings must not hang a forked worker
    monkeypatch.setattr(batch, "denoise_to", dying_on_the_first)
    with ProcessPoolExecutor(1) as pool:
        report = denoise_files("talks", "out", executor=pool)
    assert ([*report.failed], tree("out")) == ([Path("talks/a.wav")], TREE[1:])


@pytest.mark.parametrize(("folder", "place"), [(None, "talks.denoised"), ("talks/out",) * 2])
def test_a_second_run_does_only_what_is_missing(folder, place):
    assert len(denoise_files("talks", folder).done) == 3
    Path(place, "a.wav").unlink()
    again = denoise_files("talks", folder)
    assert ([result.source.name for result in again.done], len(again.skipped)) == (["a.wav"], 2)
    assert tree(place) == TREE
    assert len(denoise_files("talks", folder, overwrite=True).done) == 3


def test_an_output_that_had_to_be_flac_is_not_made_twice():
    ffmpeg("-c:a dca -strict -2 a.mka")
    assert denoise_files("a.mka").done
    assert denoise_files("a.mka").skipped == [Path("a.mka")]


def test_outputs_are_never_taken_for_inputs():
    for _ in range(2):
        denoise_files(list(Path("talks").glob("*.wav")))
    assert sorted(path.name for path in Path("talks").glob("*.wav")) == ["a.denoised.wav", "a.wav"]
    denoise_files("talks", "out")
    assert tree("out") == TREE


def test_clashes_are_refused_before_any_work():
    with pytest.raises(AudioFileError, match="would both become"):
        denoise_files(["talks/a.wav", "talks/day 2/a.wav"], "out")
    with pytest.raises(AudioFileError, match="is an input"):
        denoise_files("talks", "talks", overwrite=True)
    assert tree(".") == ["in.wav", *(f"talks/{name}" for name in TREE)]


@pytest.mark.skipif(sys.platform == "win32", reason="a Dask cluster hangs under Wine")
def test_a_dask_cluster_can_do_the_work():
    import distributed

    Path("talks/notes.txt").write_text("not audio")
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(**options) as client:
        executor = client.get_executor()
        report = denoise_files("talks", "out", executor=executor, max_attenuation_db=12)
    assert (len(report.done), len(report.not_audio), report.failed) == (3, 1, {})
    drop = pause_drop(noisy_speech(), soundfile.read("out/a.wav")[0], 16000)
    assert drop == pytest.approx(12, abs=0.5)
