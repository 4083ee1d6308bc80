"""A pytest plug-in that lets the tests under Wine call Linux's ffmpeg, ffprobe and sox.

Wine starts a Linux program, but gives no way to read its output or to wait for its end. So a shell
puts both into files.
"""

import _winapi
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAMS = "ffmpeg", "ffprobe", "sox"

_run, _which = subprocess.run, shutil.which


def for_linux(text):
    """Wine shows Linux's root as drive Z:."""
    return str(text).replace("Z:", "").replace("\\", "/")


def run(command, *, check=False, **options):
    if command[0] not in PROGRAMS:
        return _run(command, check=check, **options)
    with tempfile.TemporaryDirectory(dir=r"Z:\tmp") as folder:
        files = [Path(folder, name) for name in ("script", "status", "output", "errors")]
        script, status, output, errors = (shlex.quote(for_linux(file)) for file in files)
        words = shlex.join(map(for_linux, command))
        line = f"{words} </dev/null >{output} 2>{errors}; echo $? >{status}~; mv {status}~ {status}"
        files[0].write_text(line, "utf-8")
        _winapi.CreateProcess(
            r"Z:\bin\sh", f"sh {script}", None, None, False, 0, None, None, subprocess.STARTUPINFO()
        )
        while not files[1].exists():
            time.sleep(0.01)
        code, *streams = (file.read_bytes() for file in files[1:])
    result = subprocess.CompletedProcess(command, int(code), *streams)
    if check:
        result.check_returncode()
    return result


def which(program, *options, **keywords):
    return program if program in PROGRAMS else _which(program, *options, **keywords)


subprocess.run, shutil.which = run, which

del _winapi.CopyFile2  # Wine 8 lacks it, and shutil does without
