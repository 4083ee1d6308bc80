"""All that one rtmask adds to the server for calls: made, kept and taken away again."""

import contextlib
import logging
import os
from typing import NamedTuple

from ...errors import DeviceError
from ..device import Device, Scene
from ..operating_system import private_folder
from ..routing import Wishes
from . import echo, virtual
from .calls import CallKeeper
from .client import Client
from .libpulse import ServerError

_log = logging.getLogger("rtmask")


class Claim:
    """The right to the virtual devices, which ends with the process however that ends."""

    def __init__(self) -> None:
        import fcntl

        self._folder = os.open(private_folder(), os.O_RDONLY)
        try:
            fcntl.flock(self._folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DeviceError(
                "another rtmask provides the virtual devices; change it with `rtmask set`,"
                " or stop it first"
            ) from None

    def close(self) -> None:
        os.close(self._folder)


class Use(NamedTuple):
    has_listener: bool
    has_player: bool


class CallDevices:
    """It lasts as long as its client. What an earlier rtmask left is taken over, or removed."""

    def __init__(self, client: Client, wishes: Wishes) -> None:
        self._client, self._echo = client, echo.EchoCanceller(client)
        self._microphone, self._speaker = wishes.virtual_mic, wishes.virtual_speaker
        self._keeper = CallKeeper(client)
        self._echo.remove()
        if not self._microphone:
            virtual.remove_unused_microphone(client)
        if not self._speaker:
            virtual.remove(client, "sink", *virtual.SPEAKERS)

    def provide(self) -> Use:
        """Call whenever the server has changed."""
        if self._microphone:
            self._keeper.keep()
            virtual.provide_microphone(self._client)
        if self._speaker:
            virtual.provide_speaker(self._client)
        return Use(
            self._microphone and virtual.has_listener(self._client),
            self._speaker and virtual.has_player(self._client),
        )

    def cancel_echo(
        self, microphone: Device | None, speakers: Device | None
    ) -> tuple[Device | None, Device | None]:
        """The devices to use in their place. With one of them missing there is no echo."""
        if not (microphone and speakers):
            if self._echo.is_placed:
                self._echo.remove()
            return microphone, speakers
        if not (microphone.behind_server and speakers.behind_server):
            raise DeviceError("echo is cancelled only between the sound server's own devices")
        self._echo.place_between(microphone.behind_server, speakers.behind_server)
        scene = Scene((*self._client.devices("input"), *self._client.devices("output")), True)
        return scene.on_server("input", echo.SOURCE), scene.on_server("output", echo.SINK)

    def remove(self) -> None:
        # A dead server has taken them along, and the next start finds them on a frozen one.
        with contextlib.suppress(ServerError):
            self._keeper.keep()
            self._echo.remove()
            virtual.remove(self._client, "sink", *virtual.SPEAKERS)
            if not virtual.remove_unused_microphone(self._client):
                _log.warning(
                    "a program still records from the virtual microphone, so it stays, silent"
                )
