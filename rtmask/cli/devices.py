"""`rtmask devices`."""

import argparse

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..errors import DeviceError
from ..live.device import Device
from ..live.devices import every_device
from ..live.naming import distinct
from ..live.system import warn_if_blind
from .console import printable


def run(arguments: argparse.Namespace) -> int:
    scene = every_device()
    if not scene.devices:
        raise DeviceError("there are no sound devices; plug one in, or start the sound server")
    warn_if_blind(scene)
    console = Console()
    if not console.is_terminal:
        console.width = 500  # so that no name is folded on its way to grep
    inputs = distinct(scene, "input")
    for title, devices in {
        "Microphones (--device)": [device for device in inputs if not device.is_monitor],
        "Outputs (--output-device)": distinct(scene, "output"),
        "Monitors, which record what an output plays": [each for each in inputs if each.is_monitor],
    }.items():
        # A door would be the default a second time, under a name that says nothing.
        if shown := [device for device in devices if not (scene.has_server and device.is_door)]:
            console.print(title, _table(shown), "", sep="\n")
    return 0


def _table(devices: list[Device]) -> Table:
    table = Table(box=None)
    for heading in ("Index", "Name", "System", "Channels", "Hz", ""):
        table.add_column(heading, overflow="fold")
    for device in devices:
        name = device.name
        if device.behind_server not in (None, name):
            name += f" ({device.behind_server})"
        index = "" if device.index is None else str(device.index)
        facts = device.system, str(device.channels), str(device.rate)
        table.add_row(index, Text(printable(name)), *facts, "default" * device.is_default)
    return table
