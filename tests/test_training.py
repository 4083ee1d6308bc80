"""Training sees what the engine sees, and one seeded command makes a weights file."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile

from corpus.mixtures import in_room
from corpus.reading import resample
from rtmask import evaluation
from rtmask.clips import load_clip
from rtmask.neural.bands import KNOWN_BINS, WIDE_BINS
from rtmask.neural.weights import FOLDER

from .conftest import ROOT
from .signals import decibels, noise, span, speech

torch = pytest.importorskip("torch", reason="the train extra is not installed")

from tools import train  # noqa: E402
from tools.training import spectra, treble_lesson, weights, wideband_lesson  # noqa: E402
from tools.training.mixing import Mixer  # noqa: E402
from tools.training.model import Network  # noqa: E402
from tools.training.recordings import load_library  # noqa: E402
from tools.training.trainer import Schedule, Trainer  # noqa: E402

CPU = torch.device("cpu")
train.prepare_torch(CPU)


def shipped(name):
    return *weights.load(FOLDER / f"{name}.npz"), train.RECIPES[name]


@pytest.mark.parametrize(
    ("preset", "name", "rate"),
    [
        ("neural", "small", 16000),
        ("neural-large", "large", 48000),
        ("nearest-talker", "large", 16000),
        ("neural-low-latency", "low-latency", 48000),
    ],
)
@torch.no_grad()
def test_the_engine_and_pytorch_agree(preset, name, rate):
    audio = resample(*load_clip("typing"), rate)[span(0, 3, rate)] + noise(3, rate, 1e-3)
    network, treble, recipe = shipped(name)
    framing = spectra.Framing(rate, recipe.hops_per_frame, CPU)
    frames = framing.analyse(torch.from_numpy(audio)[None])[..., :KNOWN_BINS]
    features = spectra.describe(frames, recipe.hops_per_frame)
    nearest = torch.tensor([float(preset == "nearest-talker")])
    inputs = wideband_lesson.network_inputs(features, nearest).transpose(0, 1)
    terms = spectra.in_bins(network(inputs.contiguous(), network.blank(1))[0].transpose(0, 1))
    expected = spectra.log_prior_snr(terms, *(row[..., :WIDE_BINS] for row in features[1:3]))
    if rate > 16000:
        inputs = treble_lesson.treble_inputs(features, network, nearest, rounded=False)
        inputs = inputs.transpose(0, 1)
        above = (row[..., WIDE_BINS:] for row in features[1:3])
        log_snr = treble_lesson.treble_log_snr(treble(inputs, treble.blank(1)), *above)
        expected = torch.cat([expected, log_snr], -1)

    expected = expected[0].clamp(-14, 14).numpy()
    found = np.log(evaluation.trace(audio, rate, preset=preset).prior_snr)
    error = np.abs(found[: len(expected), : expected.shape[1]] - expected)
    assert expected.std() > 2
    assert error.mean() < 0.01
    assert error.max() < 0.3


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    sounds = {
        "speech/plain": speech(),
        "speech-expressive/high": resample(speech(), 16000, 12000),
        "noise/pink": noise(3, slope=1),
        "rir/room": in_room(np.eye(1, 4000, dtype="f4")[0], 16000, 0.2, 0, seed=0),
    }
    for name, audio in sounds.items():
        (folder / name).parent.mkdir()
        soundfile.write(folder / f"{name}.wav", audio, 16000)
    return folder


@pytest.fixture(scope="module")
def library(corpus):
    return load_library([corpus], corpus / "run" / "library")


def test_clips_are_seeded_and_hold_speech_under_noise(library):
    mixer = Mixer(library, CPU, 16000, nearest_share=0.3)
    first, other, again = (mixer.mix(16, 5, seed) for seed in (1, 2, 1))
    assert all(map(torch.equal, first, again))
    assert not torch.equal(first.noisy, other.noisy)
    assert -15 < decibels((first.noisy - first.clean).numpy(), first.clean.numpy()) < 10
    powers = first.clean.view(16, 500, -1).square().mean(-1)
    assert powers[first.speaking == 1].median() > 100 * powers[first.speaking == 0].median()


@torch.no_grad()
def test_a_teacher_is_copied_unless_it_does_harm(library):
    def target(teacher):
        lesson = wideband_lesson.WidebandLesson(Network(8, 2), library, 2, 0, teacher)
        return lesson.examples(4, 5, seed=1).clean.numpy()

    teacher = shipped("small")[0]
    clean, taught = target(None), target(teacher)
    teacher.exit.bias.view(-1, 3)[:, 0] = -30  # now it erases everything
    assert -30 < decibels(taught - clean, clean) < -5
    assert abs(decibels(target(teacher), clean)) < 1


def new_trainer(library):
    torch.manual_seed(0)
    network = Network(8, 2)
    return network, Trainer(wideband_lesson.WidebandLesson(network, library, 2, 0), 2, 1, seed=0)


def test_a_run_that_is_stopped_and_resumed_ends_as_an_unbroken_one(library, tmp_path, monkeypatch):
    schedule = Schedule(rounds=2, learning_rate=0.01)
    whole, trainer = new_trainer(library)
    trainer.train(schedule, tmp_path / "whole.pt")

    def save_and_stop(self, *arguments, save=Trainer._save):
        save(self, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("tools.training.trainer._SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(Trainer, "_save", save_and_stop)
        halfway, trainer = new_trainer(library)
        with pytest.raises(KeyboardInterrupt):
            trainer.train(schedule, tmp_path / "broken.pt")
    resumed, trainer = new_trainer(library)
    trainer.train(schedule, tmp_path / "broken.pt")
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))
    assert not any(map(torch.equal, whole.parameters(), halfway.parameters()))


@pytest.mark.usefixtures("library")
def test_the_command_continues_from_a_weights_file_and_writes_another(corpus):
    start = FOLDER / "small.npz"
    command = [sys.executable, "-m", "tools.train", "small", "--corpus", corpus, "--start", start]
    command += ["--folder", corpus / "run", "--batch", "2", "--device", "cpu"]
    subprocess.run([*command, "--rounds", "1", "--treble-rounds", "1"], cwd=ROOT, check=True)
    before, after = np.load(start), np.load(corpus / "run" / "small.npz")
    assert {name: a.shape for name, a in after.items()} == {n: a.shape for n, a in before.items()}
    for name in ("entry.weight", "overall.weight", "treble.memory.weight"):
        assert 0.9 < np.corrcoef(before[name].ravel(), after[name].ravel())[0, 1] < 0.999999
