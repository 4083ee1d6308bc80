"""The running side of `rtmask set` and `rtmask status`."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict

from ..live.session import Live
from ..service.control import Message, serving
from .console import say

_CHANGES = {"preset", "max_attenuation_db", "device", "muted"}


def status(live: Live) -> Message:
    microphone, output, wishes = live.input_device, live.output_device, live.wishes
    return {
        "preset": live.preset,
        "max_attenuation_db": live.denoiser.max_attenuation_db,
        "microphone": microphone and microphone.name,
        "output": output.name if output and wishes.has_output else None,
        "virtual_mic": wishes.virtual_mic,
        "virtual_speaker": wishes.virtual_speaker,
        "cancel_echo": wishes.cancel_echo,
        "idle": live.is_idle,
    } | asdict(live.statistics)


@contextlib.contextmanager
def controlled(live: Live, remember: Callable[[Message], None] | None = None) -> Iterator[None]:
    """A request is the changes to make, perhaps none, and its answer is the status."""
    saving = threading.Lock()

    def answer(changes: Message) -> Message:
        if not isinstance(changes, dict) or changes.keys() - _CHANGES:
            raise ValueError("the running rtmask does not know that request; restart it")
        if changes:
            live.change(**changes)
            if remember:
                with saving:
                    remember(changes)
        return status(live)

    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(serving(answer))
        except OSError as error:
            say(f"rtmask: `rtmask set` and `rtmask status` will not find this run: {error}")
        yield
