"""Makes the approximations in rtmask's kernels again, and prints their coefficients and errors.

Each is the fit whose largest error is least, found by linear programming. `tanh` is not here: its
Padé approximant has exact coefficients.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

_POINTS = 2001


class Fit(NamedTuple):
    coefficients: np.ndarray
    error: float


def _minimax(terms: np.ndarray, wanted: np.ndarray) -> Fit:
    """The weights on the columns of `terms` whose sum is never far from `wanted`."""
    bound = -np.ones((len(wanted), 1))
    found = optimize.linprog(
        np.eye(terms.shape[1] + 1)[-1],
        np.block([[terms, bound], [-terms, bound]]),
        np.concatenate([wanted, -wanted]),
        bounds=(None, None),
    ).x
    return Fit(found[:-1], found[-1])


def expm1() -> Fit:
    """x², x³, x⁴ and x⁵ in exp(x) - 1 for |x| ≤ ln 2 / 2, by relative error: jit/elementary.py"""
    x = np.linspace(-np.log(2) / 2, np.log(2) / 2, _POINTS - 1)
    return _minimax(x[:, None] ** [2, 3, 4, 5] / np.expm1(x)[:, None], 1 - x / np.expm1(x))


def log1p() -> Fit:
    """x, x², x³ and x⁴ in log(1 + x) for 0 ≤ x ≤ 1: jit/elementary.py"""
    x = np.linspace(0, 1, _POINTS)
    return _minimax(x[:, None] ** [1, 2, 3, 4], np.log1p(x))


def amplitude() -> Fit:
    """1, v and v², over v, v² and v³, by relative error: stages/amplitude_directed.py"""
    v = np.concatenate([[0], np.geomspace(1e-3, 1e3, _POINTS)])
    whole = np.pi / 4 * ((1 + v) * special.i0e(v / 2) + v * special.i1e(v / 2)) ** 2
    rest, below = whole - v - 0.5, np.ones_like(v)
    above_terms, below_terms = v[:, None] ** [0, 1, 2], v[:, None] ** [1, 2, 3]
    # A ratio is linear once it is multiplied out, and the last round's denominator undoes that.
    for _ in range(10):
        scale = 1 / (whole * below)
        terms = np.hstack([above_terms, -rest[:, None] * below_terms]) * scale[:, None]
        fit = _minimax(terms, rest * scale)
        below = 1 + below_terms @ fit.coefficients[3:]
    return fit


FITS = expm1, log1p, amplitude


def main() -> None:
    for make in FITS:
        coefficients, error = make()
        print(f"{make.__doc__}\n   ", *(f"{c:.6f}" for c in coefficients), f" (error {error:.1e})")


if __name__ == "__main__":
    main()
