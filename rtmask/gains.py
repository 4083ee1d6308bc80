"""The gain rules as functions of arrays, for plots and other pipelines.

They run the engine's own compiled rules. SNRs and gains are ratios of power: multiply a spectrum by
the square root of the gain.

    >>> round(float(smpo(1.0, 2.0)), 3)
    0.505
"""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .engine.spectrum import Spectrum
from .jit.compiler import entry_point
from .jit.structs import Arena
from .settings import check_number, resolve
from .stages.catalogue import ESTIMATORS
from .stages.gain_rule import RuleSettings, stage_for

_CHUNK = 4096
# Every rule has reached its limit by here, and none overflows before.
_SNR_RANGE = 1e-12, 1e12


def gain(
    estimator: str,
    prior_snr: ArrayLike,
    posterior_snr: ArrayLike,
    *,
    threshold_db: float | None = None,
    floor_db: float | None = None,
) -> NDArray[np.float32]:
    """An estimator's gain on power, for the prior SNR ξ and the posterior SNR γ, which broadcast.

    `threshold_db` (θ) and `floor_db` (Gf) are the paper's unless given; `-math.inf` is no floor.
    """
    threshold_db = resolve(
        "paper", {"estimator": estimator, "threshold_db": threshold_db}
    ).threshold_db
    published = ESTIMATORS[estimator]
    floor_db = published.floor_db if floor_db is None else floor_db
    floor_db = check_number("floor_db", floor_db, -math.inf, 0)
    prior, posterior = np.broadcast_arrays(
        _ratio("prior_snr", prior_snr), _ratio("posterior_snr", posterior_snr)
    )

    arena = Arena()
    spectrum, settings = arena.new(Spectrum, row_length=_CHUNK), arena.new(RuleSettings)
    settings.threshold = 10 ** (
        (published.threshold_db if threshold_db is None else threshold_db) / 10
    )
    settings.floor = 10 ** (floor_db / 10)
    stage, result = entry_point(stage_for(published.rule)), np.empty(prior.size, np.float32)
    for start in range(0, prior.size, _CHUNK):
        count = spectrum.bins = min(_CHUNK, prior.size - start)
        np.asarray(spectrum.prior_snr)[:count] = prior.flat[start : start + count]
        np.asarray(spectrum.posterior_snr)[:count] = posterior.flat[start : start + count]
        stage(spectrum.address, settings.address)
        result[start : start + count] = np.asarray(spectrum.gain)[:count]
    return result.reshape(prior.shape)


def _ratio(name: str, values: ArrayLike) -> NDArray[np.float64]:
    ratios = np.asarray(values, np.float64)
    if not (ratios >= 0).all():
        raise ValueError(
            f"{name} must be a power ratio of 0 or more, not dB or NaN: {ratios.min()}"
        )
    return np.clip(ratios, *_SNR_RANGE)


smpo = functools.partial(gain, "smpo")
smpr = functools.partial(gain, "smpr")
smpo_wiener = functools.partial(gain, "smpo-wiener")
smpo_mmse = functools.partial(gain, "smpo-mmse")
mmse_sp = functools.partial(gain, "mmse-sp")
mmse_spzc = functools.partial(gain, "mmse-spzc")
mmse_spzc_u = functools.partial(gain, "mmse-spzc-u")
map = functools.partial(gain, "map")
map_bm = functools.partial(gain, "map-bm")
