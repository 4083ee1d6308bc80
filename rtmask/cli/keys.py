"""Single key presses, without Enter and without waiting. Arrows and the like are ignored."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator

if sys.platform == "win32":
    import msvcrt

    @contextlib.contextmanager
    def keyboard() -> Iterator[Callable[[], str]]:
        def pressed() -> str:
            codes = b""
            while msvcrt.kbhit():
                codes += msvcrt.getch()
            # Such a key is one of these two codes, and then a letter's.
            return re.sub(rb"(?s)[\x00\xe0].", b"", codes).decode(errors="ignore")

        yield pressed

else:
    import select
    import termios
    import tty

    _ESCAPE_SEQUENCE = re.compile(r"\x1b+(\[\[.|\[[0-?]*[ -/]*[@-~]|O.|.)?", re.DOTALL)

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
            yield _pressed
        finally:
            with contextlib.suppress(termios.error):  # the terminal may have been closed
                termios.tcsetattr(0, termios.TCSADRAIN, before)

    def _pressed() -> str:
        typed = os.read(0, 4096) if select.select([0], [], [], 0)[0] else b""
        return _ESCAPE_SEQUENCE.sub("", typed.decode(errors="ignore"))

    def _in_foreground() -> bool:
        with contextlib.suppress(OSError):
            return os.tcgetpgrp(0) == os.getpgrp()
        return True
