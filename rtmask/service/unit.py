"""The systemd user unit that starts rtmask at login. None of the user's options is in it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ..errors import RtmaskError
from .saved import config_folder

NAME = "rtmask.service"

# With -P, a folder named rtmask in the user's home is not taken for the package.
_TEXT = """\
[Unit]
Description=rtmask, a microphone without noise
After=pipewire-pulse.service pulseaudio.service
StartLimitIntervalSec=60

[Service]
ExecStart="{python}" -P -m rtmask service run
Restart=on-failure
RestartSec=2
SuccessExitStatus=130

[Install]
WantedBy=default.target
"""


def path() -> Path:
    return config_folder() / "systemd" / "user" / NAME


def require_systemd() -> None:
    if sys.platform != "linux" or not shutil.which("systemctl"):
        raise RtmaskError("the service needs Linux with systemd; elsewhere use `rtmask run`")


def install() -> None:
    if not sys.executable.isprintable() or set(sys.executable) & set("\"'\\"):
        raise RtmaskError(
            f"systemd cannot run {sys.executable}; install rtmask in a plainer folder"
        )
    path().parent.mkdir(parents=True, exist_ok=True)
    path().write_text(_TEXT.format(python=sys.executable.replace("%", "%%")), "utf-8")
    if problem := _systemctl("enable", NAME, offline=True):
        raise RtmaskError(f"systemd did not enable the service: {problem}")


def restart() -> str | None:
    """Gives systemd's complaint, if it has one."""
    problem = _systemctl("daemon-reload")
    _systemctl("reset-failed", NAME)
    return problem or _systemctl("restart", NAME)


def uninstall() -> None:
    # Outside a login session there is no systemd to ask, and then no service to stop.
    _systemctl("stop", NAME)
    _systemctl("disable", NAME, offline=True)
    path().unlink(missing_ok=True)
    _systemctl("daemon-reload")
    _systemctl("reset-failed", NAME)


def _systemctl(*arguments: str, offline: bool = False) -> str | None:
    """`offline` changes only files, which works outside a login session too."""
    result = subprocess.run(
        ["systemctl", "--user", *arguments],
        env=os.environ | ({"SYSTEMD_OFFLINE": "1"} if offline else {}),
        capture_output=True,
        text=True,
        errors="replace",
    )
    return " ".join(result.stderr.split()) or "it failed" if result.returncode else None
