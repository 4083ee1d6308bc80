"""The recognition benchmark counts rightly. No model is downloaded."""

import numpy as np
import pytest

from benchmarks import recognisers
from benchmarks.recognition import paired_change, word_errors
from benchmarks.recognition_sets import make_sets
from corpus.mixtures import at_level

from .signals import decibels, noise, span, speech, vowel


def test_changed_lost_and_added_words_are_errors():
    heard = ["the cat sat", "the hat sat", "", "so the cat sat down"]
    assert word_errors(["the cat sat"] * 4, heard).tolist() == [0, 1, 3, 2]


def test_the_interval_holds_the_true_change_19_times_in_20():
    random, hits = np.random.default_rng(0), []
    for _ in range(1000):
        words, hardness = random.integers(10, 40, 40), random.uniform(0, 0.5, 40)
        before = random.binomial(words, hardness)
        after = random.binomial(words, hardness + random.uniform(0, 0.2, 40))
        change, half = paired_change(before, after, words)
        hits.append(abs(change - 10) < half)
    assert np.mean(hits) == pytest.approx(0.95, abs=0.02)


def test_the_sets_have_their_stated_levels():
    turns = [at_level(speech()), at_level(vowel(8, 16000, 150))]
    sets = make_sets(turns, [noise(20)])
    for turn, noisy, snr in zip(turns, sets["noise"].turns, (0, 5), strict=True):
        assert decibels(turn, noisy[span(1, None)] - turn) == pytest.approx(snr, abs=0.2)
    for name in ("talker", "talker-g711"):
        (first, _), rate = sets[name]
        assert decibels(first[span(-3, None, rate)], turns[0]) == pytest.approx(-8, abs=0.5)


def test_nothing_is_recognised_twice(tmp_path, monkeypatch):
    heard = []

    def by_length(turns):
        heard.extend(map(len, turns))
        return [str(len(turn)) for turn in turns]

    monkeypatch.setitem(recognisers.RECOGNISERS, "length", by_length)
    for lengths in (range(5), range(20)):
        texts = recognisers.transcribe("length", [np.ones(n) for n in lengths], tmp_path)
        assert texts == [str(n) for n in lengths]
    assert heard == list(range(20))
