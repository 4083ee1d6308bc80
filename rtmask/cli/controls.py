"""What the keys of `rtmask run` do."""

import threading
from typing import Any

from ..errors import RtmaskError
from ..live.session import Live
from ..settings import PRESETS
from .console import say

PRESET_KEYS = dict(zip("123456789", PRESETS, strict=False))

_STRENGTH_STEP_DB, _MOST_STRENGTH_DB = 3, 60


class Controls:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._is_comparing = False
        self._strength_before: float | None = None

    @property
    def shows_original(self) -> bool:
        return self._is_comparing and self._live.denoiser.max_attenuation_db == 0

    @property
    def strength(self) -> float | None:
        if self.shows_original:
            return self._strength_before
        return self._live.denoiser.max_attenuation_db

    def obey(self, key: str) -> None:
        live = self._live
        if key == " ":
            self._compare(not self.shows_original)
        elif key == "m":
            self._change(muted=not live.statistics.muted)
        elif key in "+=-":
            current = _MOST_STRENGTH_DB if self.strength is None else self.strength
            wanted = current + (-_STRENGTH_STEP_DB if key == "-" else _STRENGTH_STEP_DB)
            self._is_comparing = False
            self._change(max_attenuation_db=min(max(wanted, 0), _MOST_STRENGTH_DB))
        elif key == "d":
            self._change(device=live.next_microphone())
        elif key in PRESET_KEYS:
            self._compare(False)
            # It may have to be compiled, and the meters and the other keys must go on meanwhile.
            change = {"preset": PRESET_KEYS[key]}
            threading.Thread(target=self._change, kwargs=change, daemon=True).start()

    def _compare(self, original: bool) -> None:
        """On the denoiser itself, so that it does not count as a choice of strength."""
        self._strength_before, self._is_comparing = self.strength, original
        self._live.denoiser.max_attenuation_db = 0 if original else self._strength_before

    def _change(self, **changes: Any) -> None:
        try:
            self._live.change(**changes)
        except (RtmaskError, ValueError) as error:
            say(f"rtmask: {error}")
