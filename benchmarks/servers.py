"""Private PulseAudio, PipeWire and JACK servers with no sound card, for benchmarks and tests."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


def wait_for(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {condition}")
        time.sleep(0.02)


def isolation(folder: str | Path) -> dict[str, str]:
    """Variables that keep a program from the user's own servers, services and running rtmask."""
    homes = "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "PIPEWIRE_RUNTIME_DIR"
    return dict.fromkeys(homes, str(folder)) | {
        "PULSE_SERVER": f"unix:{folder}/pulse/native",
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus",
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
        "JACK_DEFAULT_SERVER": "rtmask-none",
        "JACK_NO_START_SERVER": "1",
        "JACK_NO_AUDIO_RESERVATION": "1",
    }


class Server:
    """A sound server's processes, and the environment of its clients."""

    def __init__(self, folder: str) -> None:
        inherited = {name: text for name, text in os.environ.items() if "PULSE_" not in name}
        self.folder, self.env = Path(folder), inherited | isolation(folder)
        self.processes: list[subprocess.Popen[bytes]] = []

    def run(self, *command: str) -> str:
        """Run a client of this server, and give its output."""
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=True, timeout=30
        ).stdout

    @contextlib.contextmanager
    def client(self, *command: str, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
        """A client that runs until the block ends."""
        with subprocess.Popen(command, env=self.env, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def launch(self, *command: str, ready: Callable[[], object]) -> None:
        quiet = subprocess.DEVNULL
        self.processes.append(subprocess.Popen(command, env=self.env, stdout=quiet, stderr=quiet))
        wait_for(ready)

    def answers(self, *command: str) -> bool:
        return not subprocess.run(command, env=self.env, capture_output=True).returncode

    def send_signal(self, number: int) -> None:
        for process in reversed(self.processes):
            process.send_signal(number)

    def stop(self) -> None:
        self.send_signal(signal.SIGCONT)
        while self.processes:
            process = self.processes.pop()
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()
            process.wait()


class Desktop(Server):
    """A server that speaks PulseAudio's protocol.

    The default microphone, `mic`, hears what is played into `room`. The default output is `ears`.
    """

    def __init__(self, folder: str, kind: str, microphone_rate: int) -> None:
        super().__init__(folder)
        self.kind, self._microphone_rate = kind, microphone_rate
        (self.folder / "pulse").mkdir(mode=0o700)

    def start(self) -> None:
        if self.kind == "pipewire":
            self._launch_pipewire()
        else:
            self._launch_pulseaudio()
        self.plug_output("ears", "rate=48000")
        self.plug_output("room", "channels=1", f"rate={self._microphone_rate}")
        self.plug_microphone("mic")
        self.make_default("sink", "ears")
        self.make_default("source", "mic")

    def _launch_pulseaudio(self) -> None:
        socket = self.folder / "pulse" / "native"
        self.launch(
            "pulseaudio",
            "-n",
            f"--load=module-native-protocol-unix auth-anonymous=1 socket={socket}",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            ready=lambda: self.answers("pactl", "info"),
        )

    def _launch_pipewire(self) -> None:
        # Files of these names keep WirePlumber from the machine's own cards and cameras.
        for name, text in {
            "main.lua.d/50-alsa-config.lua": "alsa_monitor.enable = function() end",
            "main.lua.d/50-v4l2-config.lua": "v4l2_monitor.enable = function() end",
            "main.lua.d/50-libcamera-config.lua": "libcamera_monitor.enable = function() end",
            "bluetooth.lua.d/90-enable-all.lua": "",
        }.items():
            (self.folder / "wireplumber" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "wireplumber" / name).write_text(text)
        bus = self.folder / "bus"
        bus.unlink(missing_ok=True)
        self.launch("dbus-daemon", "--session", f"--address=unix:path={bus}", ready=bus.exists)
        self.launch("pipewire", ready=lambda: self.answers("pw-cli", "info", "0"))
        self.launch("wireplumber", ready=lambda: '"default"' in self.run("pw-cli", "ls"))
        self.launch("pipewire-pulse", ready=lambda: self.answers("pactl", "info"))

    def rows(self, things: str) -> list[list[str]]:
        """The fields of each line of `pactl list short`."""
        listing = self.run("pactl", "list", "short", things)
        return [line.split("\t") for line in listing.splitlines()]

    def names(self, things: str) -> list[str]:
        return [row[1] for row in self.rows(things)]

    def plug_output(self, name: str, *arguments: str) -> None:
        # Without norewinds, an idle sink of PulseAudio's starts up to two seconds late.
        named = f"sink_name={name}", f"sink_properties=device.description=Test-{name}"
        extra = ["norewinds=1"] if self.kind == "pulseaudio" else []
        self.run("pactl", "load-module", "module-null-sink", *named, *extra, *arguments)
        wait_for(lambda: name in self.names("sinks"))

    def plug_microphone(self, name: str, room: str = "room", layout: str = "mono") -> None:
        """A microphone that hears what is played into the output `room`."""
        named = f"source_name={name}", f"source_properties=device.description=Test-{name}"
        channels = f"channels={layout.count(',') + 1}", f"channel_map={layout}"
        master = f"master={room}.monitor"
        self.run("pactl", "load-module", "module-remap-source", *named, master, *channels)
        wait_for(lambda: name in self.names("sources"))

    def unplug(self, name: str) -> None:
        (index,) = (row[0] for row in self.rows("modules") if f"_name={name} " in "".join(row[2:]))
        self.run("pactl", "unload-module", index)

    def make_default(self, noun: str, name: str) -> None:
        self.run("pactl", f"set-default-{noun}", name)
        wait_for(lambda: self.run("pactl", f"get-default-{noun}").strip() == name)


DESKTOPS = {
    "pulseaudio": ("pulseaudio", "pactl", "parec", "pacat"),
    "pipewire": ("pipewire", "pipewire-pulse", "wireplumber", "dbus-daemon", "pactl", "parec"),
}
"""Each kind of `Desktop`, and the programs that it needs."""


@contextlib.contextmanager
def desktop(kind: str = "pulseaudio", microphone_rate: int = 48000) -> Iterator[Desktop]:
    with tempfile.TemporaryDirectory() as folder:
        server = Desktop(folder, kind, microphone_rate)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextlib.contextmanager
def jack(rate: int = 48000, period: int = 128) -> Iterator[Server]:
    """JACK's dummy driver, which waits for its clients."""
    import fcntl

    # JACK has eight places for servers, and frees a killed one's only for the same name. So there
    # is one name, and its users take turns.
    name = "rtmask-turns"
    turn = Path(tempfile.gettempdir(), f"{name}-{os.getuid()}.lock")
    with turn.open("w") as lock, tempfile.TemporaryDirectory() as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        server = Server(folder)
        server.env["JACK_DEFAULT_SERVER"] = name
        driver = "-d", "dummy", "-r", str(rate), "-p", str(period)
        try:
            server.launch(
                "jackd", "-n", name, "--sync", *driver, ready=lambda: server.answers("jack_lsp")
            )
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    # python -m benchmarks.servers COMMAND...: runs a command beside a private PulseAudio server.
    with desktop() as beside:
        status = subprocess.run(sys.argv[1:], env=beside.env).returncode
    sys.exit(status)
