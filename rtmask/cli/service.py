"""`rtmask service`: install it, uninstall it, or be it."""

import argparse
import contextlib

from ..errors import DeviceError
from ..live.naming import is_index, match
from ..live.routing import Wishes
from ..live.server.call_devices import CallDevices, Claim
from ..live.system import SoundSystem
from ..service import control, saved, unit
from .console import say
from .options.live import live_keywords


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "run":
        _serve()
        return 0
    unit.require_systemd()
    if arguments.action == "install":
        _install(live_keywords(arguments))
    else:
        _uninstall()
    return 0


def _install(options: saved.Options) -> None:
    saved.check(options)
    _check_devices(options)
    saved.save(options)
    unit.install()
    if problem := unit.restart():
        say(f"installed; it starts at the next login, but systemd cannot start it now: {problem}")
    else:
        say('installed and started; choose the microphone "rtmask" in your call program')


def _check_devices(options: saved.Options) -> None:
    wanted = {"input": options["device"], "output": options["output_device"]}
    if any(map(is_index, wanted.values())):
        raise ValueError("an index changes from one login to the next; give the device's name")
    with contextlib.closing(SoundSystem(server_only=True)) as system:
        for kind, name in wanted.items():
            try:
                match(system.look(), kind, name)
            except DeviceError as error:
                say(f"rtmask: {error}. The service will wait until just one does")


def _uninstall() -> None:
    was_installed = unit.path().exists() or saved.path().exists()
    unit.uninstall()
    saved.remove()
    control.remove_leftovers()
    # What it left if it was killed; but not what another rtmask is providing.
    with (
        contextlib.suppress(DeviceError),
        contextlib.closing(Claim()),
        contextlib.closing(SoundSystem(server_only=True)) as system,
    ):
        if system.server:
            CallDevices(system.server, Wishes()).remove()
    say("uninstalled" if was_installed else "the service was not installed")


def _serve() -> None:
    from ..live.session import Live
    from .remote import controlled

    live = Live(virtual_mic=True, unattended=True, **saved.load())

    def remember(changes: control.Message) -> None:
        if "device" in changes:
            changes["device"] = live.named_microphone
        saved.save(saved.load() | changes)

    with contextlib.suppress(KeyboardInterrupt), live, controlled(live, remember):
        say('providing the virtual microphone "rtmask"')
        live.wait()
