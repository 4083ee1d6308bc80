"""The gain rules and noise trackers that users choose by name."""

from collections.abc import Callable
from types import MappingProxyType
from typing import NamedTuple

from . import binary_masks, mmse, smpo, smpr
from .amplitude_directed import amplitude_directed
from .decision_directed import decision_directed
from .gain_rule import Rule
from .guarded_mcra import guarded_mcra
from .speech_variance import speech_variance
from .spp import spp


class Estimator(NamedTuple):
    """A gain rule, and what its paper runs it with."""

    rule: Rule
    smoothing: float  # α
    threshold_db: float = 0.0  # θ
    floor_db: float = -20.0  # Gf
    snr: Callable[..., None] = decision_directed


ESTIMATORS = MappingProxyType(
    {
        "smpo": Estimator(smpo.smpo, 0.90),
        "smpr": Estimator(smpr.smpr, 0.90, threshold_db=5),
        "smpo-wiener": Estimator(smpo.smpo_wiener, 0.90, threshold_db=-5),
        "smpo-mmse": Estimator(smpo.smpo_mmse, 0.90, threshold_db=-5),
        "mmse-sp": Estimator(mmse.mmse_sp, 0.98),
        "mmse-spzc": Estimator(mmse.mmse_spzc, 0.97),
        "mmse-spzc-u": Estimator(smpo.smpo_mmse, 0.97, threshold_db=-20, floor_db=-28),
        "map": Estimator(binary_masks.map_prior, 0.98, snr=speech_variance),
        "map-bm": Estimator(binary_masks.map_bm, 0.98, snr=amplitude_directed),
    }
)

NOISE_TRACKERS: dict[str, Callable[..., None]] = {
    "mcra": guarded_mcra,
    "spp": spp,
}
