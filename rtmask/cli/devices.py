"""`rtmask devices`."""

import argparse

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..errors import DeviceError
from ..live.devices import list_devices
from .console import printable

_TITLES = {"input": "Microphones (--device)", "output": "Outputs (--output-device)"}


def run(arguments: argparse.Namespace) -> int:
    found = {kind: list_devices(kind) for kind in _TITLES}
    if not any(found.values()):
        raise DeviceError("there are no sound devices; plug one in, or start the sound server")
    console = Console()
    if not console.is_terminal:
        console.width = 500  # so that no name is folded on its way to grep
    for kind, devices in found.items():
        table = Table(title=_TITLES[kind], title_justify="left", box=None)
        for heading in ("Index", "Name", "System", "Channels", "Hz", ""):
            table.add_column(heading, overflow="fold")
        for device in devices:
            index = "" if device.behind_server else str(device.index)
            name = device.name
            if device.behind_server not in (None, name):
                name += f" ({device.behind_server})"
            facts = device.system, str(device.channels), str(device.rate)
            table.add_row(index, Text(printable(name)), *facts, "default" * device.is_default)
        console.print(table, "")
    return 0
