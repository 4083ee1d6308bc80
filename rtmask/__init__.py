"""Real-time speech noise suppression."""

import importlib
from typing import TYPE_CHECKING, Any

from .jit.exclusive import LOCK
from .settings import PRESETS

if TYPE_CHECKING:
    from .denoiser import Denoiser, denoise, warm_up
    from .files.batch import denoise_files
    from .files.single import denoise_file
    from .live.session import Live
    from .stages.catalogue import ESTIMATORS

__all__ = [
    "ESTIMATORS",
    "PRESETS",
    "Denoiser",
    "Live",
    "denoise",
    "denoise_file",
    "denoise_files",
    "warm_up",
]

# Loaded on first use: `rtmask --help` must not wait for NumPy, nor files need PortAudio.
_HOMES = {
    "ESTIMATORS": "stages.catalogue",
    "Denoiser": "denoiser",
    "denoise": "denoiser",
    "warm_up": "denoiser",
    "denoise_file": "files.single",
    "denoise_files": "files.batch",
    "Live": "live.session",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rtmask' has no attribute {name!r}")
    with LOCK:
        home = importlib.import_module(f".{_HOMES[name]}", __name__)
    found = globals()[name] = getattr(home, name)
    return found


def __dir__() -> list[str]:
    return __all__
