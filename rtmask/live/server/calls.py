"""Keeps the programs that chose the virtual microphone on it.

Both servers carry a stream along when the default that it is on changes. The virtual microphone
becomes the default whenever the last real one is unplugged, so plugging that in again would hand
the call to it, raw. A stream is *pinned*, and stays, once it has been moved by request to a device
that is not the default.
"""

import contextlib
import subprocess

from .client import Client
from .virtual import FEED, MICROPHONE, STAND_IN, add_source


class CallKeeper:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._places: dict[int, str | None] = {}

    def keep(self) -> None:
        """Pin the new listeners. Call whenever the server has changed."""
        client, before = self._client, self._places
        self._places = {stream.index: stream.device for stream in client.streams("input")}
        new = [
            index
            for index, place in self._places.items()
            if place == MICROPHONE != before.get(index)
        ]
        if client.default("input") != MICROPHONE:
            self._pin(new)
        # One that came from another microphone only follows the default, and may go on so.
        elif began_here := [index for index in new if not before.get(index)]:
            if client.is_pipewire():
                self._pin_by_metadata(began_here)
            else:
                self._pin_beside_a_stand_in(began_here)

    def _pin(self, streams: list[int]) -> None:
        for stream in streams:
            if not self._client.is_pipewire():  # where a move to the same place does not count
                self._client.move("input", stream, f"{FEED}.monitor")
            self._client.move("input", stream, MICROPHONE)

    def _pin_beside_a_stand_in(self, streams: list[int]) -> None:
        """Make a twin the default for a moment. Afterwards the user's choice is as it was."""
        client = self._client
        module = add_source(client, STAND_IN, "device.class=sound")  # which ranks it higher
        try:
            was_chosen = client.default("input") == MICROPHONE
            if was_chosen:
                client.make_default_microphone(STAND_IN)
            self._pin(streams)
            if was_chosen:
                client.make_default_microphone(MICROPHONE)
        finally:
            client.unload(module)

    def _pin_by_metadata(self, streams: list[int]) -> None:
        for stream in streams:
            if node := self._client.recorder_property(stream, "object.id"):
                command = "pw-metadata", node, "target.object", MICROPHONE
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    subprocess.run(command, capture_output=True, timeout=5, start_new_session=True)
