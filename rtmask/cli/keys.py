"""Single key presses, without Enter and without waiting."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

if sys.platform == "win32":
    import msvcrt

    @contextlib.contextmanager
    def keyboard() -> Iterator[Callable[[], str]]:
        yield lambda: msvcrt.getwch() if msvcrt.kbhit() else ""

else:
    import select
    import termios
    import tty

    @contextlib.contextmanager
    def keyboard() -> Iterator[Callable[[], str]]:
        """A function that gives the keys pressed since its last call."""
        # A background job is stopped, and its sound with it, if it touches the terminal.
        if not os.isatty(0) or not _in_foreground():
            yield lambda: ""
            return
        before = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield (
                lambda: (
                    os.read(0, 64).decode(errors="ignore")
                    if select.select([0], [], [], 0)[0]
                    else ""
                )
            )
        finally:
            with contextlib.suppress(termios.error):  # the terminal may have been closed
                termios.tcsetattr(0, termios.TCSADRAIN, before)

    def _in_foreground() -> bool:
        with contextlib.suppress(OSError):
            return os.tcgetpgrp(0) == os.getpgrp()
        return True
