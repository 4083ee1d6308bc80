"""The papers' figures, drawn from the engine."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from corpus.reading import Signal
from rtmask import evaluation, gains
from rtmask.files import plot

from .experiments import RATE, SNRS_DB, Method, load_pair, run

_DECIBELS = np.linspace(-15, 20, 351)
_RATIOS = 10 ** (_DECIBELS / 10)


def gain_curves() -> Figure:
    """The first paper's figures 1 to 6, and the second's figure 1."""
    figure = Figure(figsize=(15, 7.6), layout="constrained")
    panels = iter(figure.subplots(2, 4, sharey=True).flat)

    def panel(title: str, across: str, curves: dict[str, np.ndarray], dashed: int = 0) -> None:
        axes = next(panels)
        solid = len(curves) - dashed
        for index, (label, gain) in enumerate(curves.items()):
            style = {"color": f"C{index % solid}", "linestyle": "-" if index < solid else "--"}
            axes.plot(_DECIBELS, 10 * np.log10(gain + 1e-9), label=label, **style)
        axes.set(title=title, xlabel=f"{across} (dB)", ylim=(-30, 8))
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2)

    def compare(title: str, first: str, second: str, *, over_prior: bool) -> None:
        curves = {}
        for name in (first, second):
            for fixed_db in (-5, 5, 15) if over_prior else (-10, 0, 10):
                fixed = 10 ** (fixed_db / 10)
                snrs = (_RATIOS, fixed) if over_prior else (fixed, _RATIOS + 1)
                curves[f"{name}, {'γ' if over_prior else 'ξ'} {fixed_db} dB"] = gains.gain(
                    name, *snrs
                )
        panel(title, "ξ" if over_prior else "γ - 1", curves, dashed=3)

    def by_threshold(name: str) -> dict[str, np.ndarray]:
        return {
            f"θ {db} dB": gains.gain(name, _RATIOS, 10**0.5, threshold_db=db) for db in (-5, 0, 5)
        }

    def by_name(*names: str, **settings: float) -> dict[str, np.ndarray]:
        return {name: gains.gain(name, _RATIOS, 10**0.5, **settings) for name in names}

    compare("1: MMSE-SPZC and MMSE-SP", "mmse-spzc", "mmse-sp", over_prior=False)
    compare("2: the same, by prior SNR", "mmse-spzc", "mmse-sp", over_prior=True)
    panel("3: SMPR (Wiener at θ 0 dB)", "ξ", by_threshold("smpr"))
    compare("4: SMPO and MMSE-SPZC", "smpo", "mmse-spzc", over_prior=True)
    compare("5: the same, by posterior SNR", "smpo", "mmse-spzc", over_prior=False)
    panel("6: SMPO at γ 5 dB", "ξ", by_threshold("smpo"))
    panel(
        "Second paper, 1: θ 0 dB, γ 5 dB",
        "ξ",
        by_name("smpo", "smpo-wiener", "smpo-mmse", threshold_db=0),
    )
    panel("The others at γ 5 dB", "ξ", by_name("map", "map-bm", "mmse-spzc-u"))
    figure.supylabel("gain (dB)")
    return figure


def variance_trace(clean: Signal, noisy: Signal) -> Figure:
    """The first paper's figure 7: the MAP estimator's speech variance at 500 Hz."""
    found, column = evaluation.trace(noisy, RATE, estimator="map"), 10
    prior, posterior = found.prior_snr[:, column], found.posterior_snr[:, column]
    times = np.arange(len(prior)) / 100
    figure = Figure(figsize=(9, 8), layout="constrained")
    waveform, snrs, variances, smoothing = figure.subplots(4, sharex=True)
    waveform.plot(np.arange(len(noisy)) / RATE, noisy, linewidth=0.4)
    waveform.set(ylabel="noisy speech", title="Babble at 10 dB; the bin at 500 Hz")
    for axes, lines in (
        (snrs, {"ξ": prior, "γ": posterior}),
        (
            variances,
            {
                "estimated variance": prior * found.noise[:, column],
                "true power": evaluation.trace(clean, RATE).power[:, column],
            },
        ),
    ):
        for (label, values), style in zip(lines.items(), ("-", "-."), strict=True):
            axes.plot(times, 10 * np.log10(values + 1e-8), style, label=label)
        axes.set_ylabel("dB")
        axes.legend(loc="upper right")
    # Equations 38 and 39, for the picture only: the engine does not keep α.
    smoothing.step(
        times, np.where(posterior > np.where(np.roll(prior, 1) < 0.2, 14, 5), 0.92, 0.96)
    )
    smoothing.set(ylabel="α", xlabel="seconds", ylim=(0.9, 0.98))
    return figure


def pesq_gains(pesq_of: Callable[[str, int], float]) -> Figure:
    """The second paper's figure 2."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes, snrs = figure.subplots(), np.array(SNRS_DB)
    for index, name in enumerate(("smpo", "smpo-wiener", "smpo-mmse")):
        gained = [pesq_of(name, snr) - pesq_of("unprocessed", snr) for snr in snrs]
        axes.bar(snrs + index - 1, gained, 1, label=name)
    axes.set(xlabel="SNR (dB)", ylabel="PESQ over unprocessed", title="Street noise", xticks=snrs)
    axes.legend()
    return figure


def side_by_side(signals: dict[str, Signal], rate: int) -> Figure:
    pictures = {
        name: plot.summarise([audio[:, None]], len(audio), rate) for name, audio in signals.items()
    }
    return plot.draw(pictures)


def _signals(sentence: Path, noise: str, snr_db: int, estimate: str, *names: str) -> Figure:
    clean, noisy = load_pair(sentence, noise, snr_db)
    signals = {"clean": clean, f"{noise} at {snr_db} dB": noisy}
    signals |= {name: run(Method(name, estimate), clean, noisy).audio for name in names}
    return side_by_side(signals, RATE)


def draw_all(sentence: Path, pesq_of: Callable[[str, int], float], folder: Path) -> None:
    figures = {
        "gain-curves": gain_curves(),
        "paper1-figure7": variance_trace(*load_pair(sentence, "babble", 10)),
        "paper1-figure8": _signals(
            sentence, "babble", 10, "oracle", "ideal-binary-mask", "ideal-ratio-mask", "mmse-sp"
        ),
        "paper1-figure9": _signals(
            sentence, "babble", 10, "oracle", "mmse-spzc", "map-bm", "map", "smpr", "smpo"
        ),
        "paper2-figure2": pesq_gains(pesq_of),
        "paper2-figures3-4": _signals(
            sentence, "street", 5, "mcra", "smpo", "smpo-wiener", "smpo-mmse"
        ),
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=100)
