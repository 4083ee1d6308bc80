"""Keeps the programs that chose the virtual microphone on it.

Both servers carry a stream along when the default that it is on changes. The virtual microphone
becomes the default whenever the last real one is unplugged, so plugging that in again would hand
the call to it, raw. A stream is safe once it has been moved by request to a device that is not the
default, so each listener is moved to where it already is.
"""

from .client import Client
from .virtual import FEED, MICROPHONE


class CallKeeper:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._places: dict[int, str | None] = {}
        self._pinned: set[int] = set()
        self._waiting: set[int] = set()  # they came while the virtual microphone was the default

    def keep(self) -> None:
        """Call whenever the server has changed."""
        # In this order, a stream that has been carried off is never seen without the reason.
        streams = self._client.streams("input")
        is_default = self._client.default("input") == MICROPHONE
        before, self._places = self._places, {stream.index: stream.device for stream in streams}
        listeners = {index for index, place in self._places.items() if place == MICROPHONE}
        self._pinned &= listeners
        if is_default:
            # One that came from another microphone only follows the default, and may go on so.
            self._waiting = {
                each for each in listeners if not before.get(each) or each in self._waiting
            } - self._pinned
            return
        for index in (self._waiting & self._places.keys() | listeners) - self._pinned:
            if index in listeners and not self._client.is_pipewire():
                self._client.move("input", index, f"{FEED}.monitor")  # or it would not count
            self._client.move("input", index, MICROPHONE)
            self._pinned.add(index)
        self._waiting = set()
