"""Devices are listed and found, whatever the language and whichever programs are installed."""

import re
import subprocess
import sys

import numpy as np

from benchmarks.desk import RTMASK, playing, recording, running

from ..conftest import assert_one_line_failure, cli, need
from ..signals import noise
from .office import our_modules, run

# What PipeWire 1.7 does with an argument that it does not know, and PulseAudio 12 with this one.
STRICT_SERVER = """
from rtmask.live.server.client import Client
load = Client.load
Client.load = lambda self, module, *arguments: load(
    self, "module-that-refuses" if "norewinds=1" in arguments else module, *arguments
)
from rtmask.cli.main import main
raise SystemExit(main())
"""


def test_the_real_defaults_are_marked_and_monitors_stand_apart(desktop):
    desktop.plug_microphone("other")
    desktop.make_default("source", "other")
    microphones, outputs, monitors = cli("devices", env=desktop.env).stdout.strip().split("\n\n")
    assert re.findall(r"\((\S+)\).*default", microphones + outputs) == ["other", "ears"]
    assert (microphones + outputs + monitors).count("default") == 2
    assert "(mic)" in microphones
    assert "monitor" not in microphones.lower()
    assert "(ears.monitor)" in monitors


def test_names_stay_text_and_wrong_ones_get_the_candidates(pulse):
    odd = "sink_properties=device.description=[bold]Ωx[/red]"
    pulse.run("pactl", "load-module", "module-null-sink", "sink_name=odd", odd)
    assert "[bold]Ωx[/red]" in cli("devices", env=pulse.env).stdout
    for wanted, words in {
        "Yeti": ["'Yeti'", "'mic'"],
        "monitor": ["several", "'room.monitor'"],
    }.items():
        assert_one_line_failure(cli("run", "--device", wanted, env=pulse.env), *words)
    for arguments in (["--device", "0"], ["--device", "pulse", "--output-device", "ωX"]):
        assert "Test-mic" in cli("run", *arguments, "--duration", "0", env=pulse.env).stderr


def test_the_language_does_not_matter(pulse, here):
    need("localedef")
    subprocess.run(["localedef", "-i", "it_IT", "-f", "UTF-8", here / "it_IT.UTF-8"], check=True)
    pulse.env |= {"LOCPATH": str(here), "LC_ALL": "it_IT.UTF-8", "LANGUAGE": "it"}
    assert "Default Source" not in pulse.run("pactl", "info")
    assert re.search(r"\(mic\).*48000 +default", cli("devices", env=pulse.env).stdout)
    assert cli("run", "--virtual-mic", "--duration", "0", env=pulse.env).returncode == 0


def test_it_needs_neither_pactl_nor_alsa_s_plug_in_nor_norewinds(pulse, here):
    (here / "alsa.conf").write_text("pcm.none { type nothing }")
    bare = "env", "PATH=", f"ALSA_CONFIG_PATH={here}/alsa.conf", sys.executable
    with running(pulse, *bare, "-c", STRICT_SERVER, "run", "--virtual-mic"):
        assert len(our_modules(pulse)) == 2
        assert "norewinds" not in str(our_modules(pulse))


def test_with_only_an_alsa_plug_in_it_runs_and_names_what_it_lacks(pulse, here):
    (pulse.folder / "alsa").mkdir()
    door = f'{{ type pulse server "{pulse.env["PULSE_SERVER"]}" }}'
    (pulse.folder / "alsa/asoundrc").write_text(f"pcm.pipewire {door}\npcm.!default {door}")
    blind = "env", f"PULSE_SERVER=unix:{here}/none", *RTMASK
    refusal = subprocess.run(
        [*blind, "run", "--virtual-mic"], env=pulse.env, capture_output=True, text=True
    )
    assert_one_line_failure(refusal, "pipewire-pulse")
    with running(pulse, *blind, "run") as rtmask, playing(pulse, "room", noise(1, level=0.1)):
        assert rtmask.has_said("pipewire-pulse")
        with recording(pulse, "ears.monitor") as heard:
            heard.wait_until(np.any)


def test_an_output_that_is_slow_to_start_is_not_taken_for_dead(pulse):
    pulse.run("pactl", "load-module", "module-null-sink", "sink_name=sleepy")
    with run(pulse, "--output-device", "sleepy", "--duration", "2.6") as rtmask:
        assert rtmask.wait_to_end() == 0
    assert not rtmask.has_said("stopped")


def test_the_demo_is_played(pulse):
    with (
        running(pulse, *RTMASK, "demo", ready="playing"),
        recording(pulse, "ears.monitor") as heard,
    ):
        heard.wait_until(lambda audio: audio.std() > 0.01)
