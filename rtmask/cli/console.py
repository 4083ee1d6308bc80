"""Status lines and progress, on standard error."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator


def printable(text: str) -> str:
    """`text` with newlines and terminal escapes, which names can hold, spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"rtmask: {record.getMessage()}")


def show_notices() -> None:
    logger = logging.getLogger("rtmask")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A function that shows the share done, on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(label, total=1)
        yield lambda share: progress.update(task, completed=share)
