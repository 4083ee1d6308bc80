"""Keeps other threads, `fork`, Ctrl+C and the garbage collector out of the middle of compiling."""

import contextlib
import gc
import logging  # noqa: F401  (a fork must take this module's lock before it takes logging's)
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

LOCK = threading.RLock()
"""Held while rtmask is imported or compiled. A child would inherit that work's locks for ever."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Its walks over numba's objects would take a tenth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def signals_deferred() -> Iterator[None]:
    """Run signal handlers afterwards: numba and ctypes swallow or replace what they raise."""
    handlers: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
        handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
    caught: dict[int, Any] = {}
    try:
        for number in handlers:
            signal.signal(number, caught.__setitem__)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number, frame in caught.items():
            handlers[number](number, frame)
