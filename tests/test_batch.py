"""Folders and many files."""

from pathlib import Path

import pytest
import soundfile
from distributed import Client, LocalCluster

from rtmask import denoise_files
from rtmask.errors import AudioFileError

from .conftest import cli
from .signals import noisy_speech, pause_drop

TREE = ["a.wav", "day 2/a.wav", "day 2/b.FLAC"]


@pytest.fixture(autouse=True)
def _talks(here):
    Path("talks/day 2").mkdir(parents=True)
    for name in TREE:
        soundfile.write(f"talks/{name}", noisy_speech(), 16000)


def tree(folder):
    return sorted(
        str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()
    )


def test_a_corrupt_file_is_named_and_the_rest_is_done():
    Path("talks/bad.wav").write_bytes(b"RIFF nonsense")
    Path("talks/notes.txt").write_text("not audio")
    Path("talks/._a.wav").write_text("from a Mac")
    result = cli("denoise", "talks", "-o", "out", "--jobs", "2")
    assert result.returncode == 1
    problem, summary = result.stderr.splitlines()
    assert "bad.wav" in problem
    assert summary.startswith("3 denoised")
    assert tree("out") == TREE


@pytest.mark.parametrize(
    ("source", "folder", "place"),
    [("talks", None, "talks.denoised"), ("talks", "talks/out", "talks/out")],
)
def test_a_second_run_does_only_what_is_missing(source, folder, place):
    assert len(denoise_files(source, folder).done) == 3
    Path(place, "a.wav").unlink()
    again = denoise_files(source, folder)
    assert ([result.source.name for result in again.done], len(again.skipped)) == (["a.wav"], 2)
    assert tree(place) == TREE
    assert len(denoise_files(source, folder, overwrite=True).done) == 3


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
    assert tree(".") == [f"talks/{name}" for name in TREE]


def test_a_dask_cluster_can_do_the_work():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        report = denoise_files(
            "talks", "out", executor=client.get_executor(), max_attenuation_db=12
        )
    assert (len(report.done), report.failed) == (3, {})
    assert pause_drop(noisy_speech(), soundfile.read("out/a.wav")[0], 16000) == pytest.approx(
        12, abs=0.5
    )
