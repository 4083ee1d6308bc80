"""The service's settings on disk: `Live`'s keywords, as JSON with a format version."""

import json
import os
from pathlib import Path
from typing import Any, cast

from ..errors import RtmaskError
from ..settings import Overrides, check_number, resolve

VERSION = 1

Options = dict[str, Any]

_KINDS: dict[str, tuple[type, ...]] = {
    "device": (str, type(None)),
    "output_device": (str, type(None)),
    "latency": (int, float, type(None)),
    "preset": (str,),
    **dict.fromkeys(("virtual_speaker", "cancel_echo", "muted", "howl_guard"), (bool,)),
}


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def path() -> Path:
    return config_folder() / "rtmask" / "service.json"


def check(options: Options) -> None:
    for name, kinds in _KINDS.items():
        if name in options and not isinstance(options[name], kinds):
            raise TypeError(f"{name} cannot be {options[name]!r}")
    if options.get("latency") is not None:
        check_number("latency (in seconds)", options["latency"], 0, 0.5)
    overrides = {name: value for name, value in options.items() if name not in _KINDS}
    resolve(options.get("preset", "default"), cast(Overrides, overrides))


def save(options: Options) -> None:
    """The file is replaced whole, so a crash leaves the old one."""
    check(options)
    path().parent.mkdir(parents=True, exist_ok=True)
    draft = path().with_suffix(".new")
    with draft.open("w", encoding="utf-8") as file:
        print(json.dumps({"version": VERSION} | options, indent=2), file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path())


def load() -> Options:
    advice = "run `rtmask service install`"
    try:
        options = dict(json.loads(path().read_bytes()))
        if (version := options.pop("version", None)) != VERSION:
            raise ValueError(f"its format is version {version}, and this rtmask reads {VERSION}")
        check(options)
    except FileNotFoundError:
        raise RtmaskError(f"the service has no settings; {advice}") from None
    except (ValueError, TypeError) as error:
        raise RtmaskError(f"cannot use {path()}: {error}; {advice} again") from error
    return options


def remove() -> None:
    for file in (path(), path().with_suffix(".new")):
        file.unlink(missing_ok=True)
    if path().parent.is_dir() and not any(path().parent.iterdir()):
        path().parent.rmdir()
