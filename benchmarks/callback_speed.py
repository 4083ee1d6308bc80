"""What the live callbacks cost, with no device behind them."""

import numpy as np

import rtmask
from rtmask.live.bridge import Intake, Outlet

from .report import Row
from .simulation import Cards
from .timing import Workload, feeding


def live(load: Workload) -> list[Row]:
    """Both live callbacks for 10 ms at 48 kHz, mono in and stereo out, in µs"""
    jobs, heard = {}, load.audio(48000, 2).reshape(-1, 480, 1)
    for preset in rtmask.PRESETS:
        cards = Cards(Intake(rtmask.Denoiser(48000, preset=preset), 1), Outlet(48000, 2), 480, 480)
        jobs[preset] = feeding(
            lambda block, cards=cards: (
                np.copyto(cards.heard, block),
                cards.capture(),
                cards.play(),
            ),
            heard,
        )
    return [
        {"preset": name, "µs": taken / len(heard) * 1e6} for name, taken in load.race(jobs).items()
    ]
