"""Failures that are not a bad argument. Each message is one line with the cause and the fix."""

import shlex
import sys
from importlib import metadata


class RtmaskError(Exception):
    """A file, a device or the installation prevents the work."""


class AudioFileError(RtmaskError):
    """A file cannot be read or written."""


class NotAudioError(AudioFileError):
    """No audio can be decoded from a file. If `is_intact`, it is a picture or a silent video."""

    def __init__(self, message: str, is_intact: bool = False) -> None:
        super().__init__(message)
        self.is_intact = is_intact


class DeviceError(RtmaskError):
    """A sound device or server is missing, or has stopped."""


def missing_extra(purpose: str, extra: str) -> RtmaskError:
    """An error with the command that installs one of rtmask's extras."""
    needs = [
        requirement.split(";")[0].strip()
        for requirement in metadata.requires("rtmask") or []
        if requirement.replace("'", '"').endswith(f'extra == "{extra}"')
    ]
    command = shlex.join([sys.executable, "-m", "pip", "install", *needs])
    return RtmaskError(f"{purpose} needs rtmask's [{extra}] extra; install it with: {command}")
