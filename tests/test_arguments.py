"""What the API takes, and what it says about the rest."""

import gc
import pickle
import sys
from fractions import Fraction

import numpy as np
import pytest

from rtmask import Denoiser, denoise, evaluation, gains

from .signals import noisy_speech, pcm

AUDIO = noisy_speech()[8000:24000]
STEREO = np.stack([AUDIO, AUDIO[::-1]], axis=1)


def test_lists_and_awkward_views_work_and_are_not_modified():
    expected = denoise(AUDIO, 16000)
    read_only = AUDIO.copy()
    read_only.flags.writeable = False
    for audio in (STEREO[:, 0], read_only, AUDIO.tolist()):
        np.testing.assert_array_equal(denoise(audio, 16000), expected)
        np.testing.assert_array_equal(Denoiser(16000).process(audio)[319:], expected[:-319])
        np.testing.assert_array_equal(audio, AUDIO)
    np.testing.assert_array_equal(denoise(np.asfortranarray(STEREO), 16000)[:, 0], expected)
    assert denoise(b"", 16000) == b""
    assert denoise(b"ab", 16000, max_attenuation_db=0) == b"ab"
    streamed = Denoiser(16000, 2).process(np.asfortranarray(STEREO))
    np.testing.assert_array_equal(streamed[319:, 0], expected[:-319])
    assert denoise([0, 1, 0], 16000).shape == (3,)


def test_out_may_be_a_buffer_a_view_or_the_block_itself():
    expected, block = Denoiser(16000).process(AUDIO), AUDIO.copy()
    for source, out in [
        (AUDIO, np.empty_like(AUDIO)),
        (AUDIO, np.empty_like(STEREO)[:, 1]),
        (block, block),
    ]:
        assert Denoiser(16000).process(source, out=out) is out
        np.testing.assert_array_equal(out, expected)


def test_out_may_overlap_the_block():
    for shift in (-100, 100):
        memory = np.pad(AUDIO, 100)
        block, out = memory[100:-100], memory[100 + shift :][: len(AUDIO)]
        Denoiser(16000).process(block, out=out)
        np.testing.assert_array_equal(out, Denoiser(16000).process(AUDIO))


def test_any_spelling_of_a_type_and_any_kind_of_array_works(tmp_path):
    whole = pcm(AUDIO)
    expected = Denoiser(16000).process(whole)
    whole.tofile(tmp_path / "audio")
    for block in (
        pickle.loads(pickle.dumps(whole)),
        whole.view(whole.dtype.newbyteorder("<")),
        np.frombuffer(b"." + whole.tobytes(), np.int16, offset=1),
        np.memmap(tmp_path / "audio", np.int16),
    ):
        np.testing.assert_array_equal(Denoiser(16000).process(block), expected)
    for data in (memoryview(whole), memoryview(whole.repeat(2))[::2], np.bytes_(whole.tobytes())):
        assert Denoiser(16000).process(data) == expected.tobytes()


@pytest.mark.parametrize("block", [AUDIO[:160].copy(), bytearray(320), AUDIO.copy()], ids=len)
def test_no_reference_is_leaked_or_lost(block):
    denoiser = Denoiser(16000)
    before = sys.getrefcount(block), sys.getrefcount(AUDIO.dtype)
    for _ in range(100):
        assert denoiser.process(block, out=block) is block
        with pytest.raises(ValueError, match="out must"):
            denoiser.process(block, out=block[:2])
    results = [denoiser.process(block), bytearray(1)]
    assert len({*map(sys.getrefcount, results)}) == 1
    del results
    gc.collect()
    assert (sys.getrefcount(block), sys.getrefcount(AUDIO.dtype)) == before


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint64, np.float16, Fraction])
def test_any_type_of_number_means_its_value(kind):
    def results(twelve, two):
        changed = Denoiser(16000, two, block_size=two)
        changed.max_attenuation_db = twelve
        return (
            changed.process(STEREO),
            denoise(STEREO, 16000, channels=two, max_attenuation_db=twelve, threshold_db=twelve),
            gains.smpo(1, 2, threshold_db=twelve, floor_db=two - two),
            evaluation.ideal_binary_mask(AUDIO, AUDIO * 0.8, 16000, threshold_db=twelve).gain,
        )

    np.testing.assert_equal(results(kind(12), kind(2)), results(12, 2))


def test_bytes_give_bytes_to_the_end():
    data, denoiser = pcm(STEREO).tobytes(), Denoiser(16000, 2)
    streamed = (
        denoiser.process(data[:400]) + denoiser.process(bytearray(data[400:])) + denoiser.flush()
    )
    assert (
        streamed[4 * denoiser.delay :]
        == denoise(data, 16000, channels=2)
        == denoise(pcm(STEREO), 16000).tobytes()
    )
    out = bytearray(len(data))
    assert denoiser.process(data, out=out) is out
    assert out == streamed[: len(data)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: denoise(np.zeros((2, 44100)), 44100), ValueError, r"\(2, 44100\).*audio\.T"),
        (lambda: Denoiser(16000, 2).process(np.zeros((2, 160))), ValueError, r"audio\.T"),
        (lambda: Denoiser(16000, 2).process(np.zeros(320)), ValueError, r"reshape\(-1, 2\)"),
        (lambda: Denoiser(16000).process(STEREO), ValueError, "channels=2"),
        (lambda: Denoiser(16000).process(np.zeros((2, 2, 2))), ValueError, "shape"),
        (lambda: Denoiser(16000).process(b"abc"), ValueError, "3 bytes.*multiple of 2"),
        (lambda: Denoiser(16000).process(b"ab", out=b"ab"), ValueError, "out must be a bytearray"),
        (lambda: Denoiser(16000, block_size=2).process(b"ab"), ValueError, "block_size=2"),
        (lambda: denoise(b"abc", 16000), ValueError, "3 bytes.*multiple of 2"),
        (lambda: Denoiser(16000).process(memoryview(AUDIO)), TypeError, "int16"),
        (
            lambda: denoise(np.zeros(9, np.uint8), 16000),
            TypeError,
            "not uint8; G.711 goes in as bytes",
        ),
        (lambda: denoise(np.zeros(9, ">f4"), 16000), TypeError, "astype"),
        (lambda: denoise("talk.wav", 16000), ValueError, "shape"),
        (lambda: Denoiser(16000).process(AUDIO, out=AUDIO[:5].copy()), ValueError, "out must"),
        (lambda: Denoiser(16000).process(AUDIO, out=pcm(AUDIO)), ValueError, "out must"),
        (
            lambda: Denoiser(16000).process(AUDIO, out=np.frombuffer(AUDIO.tobytes(), "f4")),
            ValueError,
            "read-only",
        ),
        (
            lambda: Denoiser(16000, block_size=160).process(AUDIO[:100]),
            ValueError,
            "100 .*block_size=160",
        ),
        (lambda: Denoiser(16), ValueError, "sample_rate must be from 4000 to 384000, not 16"),
        (lambda: Denoiser("16000"), TypeError, "sample_rate must be a number"),
        (lambda: Denoiser(16000.5), ValueError, "whole number"),
        (lambda: Denoiser(16000, 65), ValueError, "channels must be from 1 to 64"),
        (lambda: Denoiser(16000, block_size=0), ValueError, "block_size"),
        (lambda: Denoiser(16000, preset="best"), ValueError, "default, low-latency.*'best'"),
        (lambda: Denoiser(16000, estimator="wiener"), ValueError, "smpo, smpr"),
        (lambda: Denoiser(16000, noise_tracker="x"), ValueError, "mcra, spp"),
        (lambda: Denoiser(16000, max_attenuation_db=-20), ValueError, "0 or more, not -20"),
        (lambda: Denoiser(16000, threshold_db=float("nan")), ValueError, "threshold_db"),
        (lambda: Denoiser(16000, strength=3), TypeError, "strength= is not a setting"),
        (lambda: setattr(Denoiser(16000), "max_attenuation_db", "12"), TypeError, "number"),
    ],
)
def test_errors_name_the_value_and_the_rule(call, error, message):
    with pytest.raises(error, match=message):
        call()
