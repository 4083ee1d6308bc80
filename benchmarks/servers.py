"""Private PulseAudio and JACK servers with no sound card, for benchmarks and tests."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    env: dict[str, str]

    def run(self, *command: str) -> str:
        """Run a client of this server, and give its output."""
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=True, timeout=20
        ).stdout


def wait_for(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {condition}")
        time.sleep(0.03)


@contextlib.contextmanager
def _running(command: list[str], env: dict[str, str], probe: list[str]) -> Iterator[Server]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet) as process:
        try:
            wait_for(lambda: not subprocess.run(probe, env=env, capture_output=True).returncode)
            yield Server(process, env)
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()


def _isolated(folder: str) -> dict[str, str]:
    """An environment whose clients can reach no server but ours."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PULSE_")}
    return inherited | {
        "XDG_RUNTIME_DIR": folder,
        "XDG_CONFIG_HOME": folder,
        "PULSE_SERVER": f"unix:{folder}/socket",
        "JACK_DEFAULT_SERVER": "rtmask-none",
        "JACK_NO_START_SERVER": "1",
        "JACK_NO_AUDIO_RESERVATION": "1",
    }


@contextlib.contextmanager
def pulseaudio(*, microphone_rate: int = 48000, output_rate: int = 48000) -> Iterator[Server]:
    """The default source `mic` hears what is played into `room`. The default sink is `ears`."""
    with tempfile.TemporaryDirectory() as folder:
        script, sink = Path(folder, "start.pa"), "load-module module-null-sink norewinds=1"
        script.write_text(
            f"load-module module-native-protocol-unix auth-anonymous=1 socket={folder}/socket\n"
            f"{sink} sink_name=room channels=1 rate={microphone_rate}\n"
            f"{sink} sink_name=ears channels=2 rate={output_rate}\n"
            "load-module module-remap-source master=room.monitor source_name=mic\n"
            "set-default-source mic\nset-default-sink ears\n"
        )
        command = [
            "pulseaudio",
            "-n",
            "-F",
            str(script),
            "--exit-idle-time=-1",
            "--use-pid-file=no",
        ]
        with _running(command, _isolated(folder), ["pactl", "info"]) as server:
            yield server


@contextlib.contextmanager
def jack(rate: int = 48000, period: int = 128) -> Iterator[Server]:
    """JACK's dummy driver, which waits for its clients."""
    with tempfile.TemporaryDirectory() as folder:
        env = _isolated(folder)
        # JACK has eight places for servers, and frees a killed one's only for the same name.
        env["JACK_DEFAULT_SERVER"] = "rtmask-private"
        command = [
            "jackd",
            "-n",
            "rtmask-private",
            "--sync",
            "-d",
            "dummy",
            "-r",
            str(rate),
            "-p",
            str(period),
        ]
        with _running(command, env, ["jack_lsp"]) as server:
            yield server
