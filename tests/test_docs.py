"""The commands and programs in the README and the manual run."""

import os
import re
import sys
from pathlib import Path

import pytest
import soundfile

from benchmarks import servers
from benchmarks.papers.experiments import SNRS_DB, printed_rows

from .conftest import ROOT, need
from .manual import COMMANDS, PAGES, PROGRAMS, clone, succeed
from .signals import noise, noisy_speech, span, speech

INSTALLS = [command for command in COMMANDS if "pip install" in command]
# `tools/check` is what runs this file. The others take long, and have tests of their own.
NOT_RUN = ("tools/check", "python -m tools.", "python -m benchmarks.recognition")
# What makes each long command short.
SHORTENED = {
    "rtmask run": "--duration 0.2",
    "python -m benchmarks.calls": "--seconds 0.2 --servers pulseaudio",
    "rtmask demo": "--no-play",
    "python -m benchmarks.quality": "--systems default WebRTC RNNoise",
    "python -m benchmarks.voices": "--systems nearest-talker",
    "python -m benchmarks.round_trip": "--seconds 3.1 --presets default",
    "python -m benchmarks --": "--quick",
}
BESIDE_A_RUN = (
    "rtmask run --duration 100 & trap 'kill $!; wait' EXIT;"
    " until rtmask status || ! kill -0 $!; do :; done; {}"
)


def write(path, audio, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, rate)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs a command among the files and devices that the docs suppose."""
    need("pulseaudio", "jackd", "ffmpeg", "sox", "arecord", "systemctl", linux_only=True)
    folder, part = tmp_path_factory.mktemp("docs"), span(0.4, 2.4)
    for name in ("talk.wav", "interviews/monday.wav"):
        write(folder / name, noisy_speech())
    succeed(
        "ffmpeg -f lavfi -i testsrc=size=160x120:rate=10 -i talk.wav -shortest talk.mp4", cwd=folder
    )
    write(folder / "voicebank/clean/a.wav", speech()[part])
    write(folder / "voicebank/noisy/a.wav", noisy_speech()[part])
    short = speech(8000)[span(0.4, 1.9, 8000)]
    write(folder / "noizeus/clean/sp01.wav", short, 8000)
    for kind in {row.noise for row in printed_rows()}:
        for snr in SNRS_DB:
            write(
                folder / f"noizeus/noisy/sp01_{kind}_sn{snr}.wav",
                short + noise(1.5, 8000, 0.06 / 10 ** (snr / 20)),
                8000,
            )
    write(folder / "dns/clean/a.wav", speech())
    write(folder / "dns/noisy/a.wav", noisy_speech())
    write(folder / "voices/a.wav", speech()[part])

    with servers.desktop() as server:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = server.env | {"PATH": path, "PYTHONPATH": str(ROOT)}
        yield lambda command, **options: succeed(command, cwd=folder, env=env, **options)


@pytest.mark.parametrize(
    "command", dict.fromkeys(c for c in COMMANDS if c not in INSTALLS and not c.startswith(NOT_RUN))
)
def test_command(shell, command):
    if "--quick" not in command:
        command += "".join(
            f" {extra}" for start, extra in SHORTENED.items() if command.startswith(start)
        )
    if command.startswith(("rtmask set", "rtmask status")):
        command = BESIDE_A_RUN.format(command)
    shell(command)


@pytest.mark.parametrize(
    "code",
    [code for page, code in PROGRAMS if page != "architecture.md"],
    ids=lambda code: code.splitlines()[-1].strip()[:40],
)
def test_program(shell, code):
    shell("cat > example.py && python example.py", input=code)


def test_installing_from_a_clone_a_wheel_and_a_git_url(tmp_path):
    source, elsewhere = clone(tmp_path / "source"), tmp_path / "elsewhere"
    write(elsewhere / "talk.wav", noisy_speech())
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONPATH", "VIRTUAL_ENV")
    }
    env |= {"PULSE_SERVER": f"unix:{tmp_path}/none", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    succeed(
        "git init -q && git add . &&"
        " git -c user.name=test -c user.email=test@example.com commit -qm test",
        cwd=source,
    )
    first, *extras = INSTALLS
    assert "noise removed" in succeed(first, cwd=source, env=env)

    activate = f". {source}/.venv/bin/activate"
    succeed(f"{activate} && pip wheel -q --no-deps -w {tmp_path} {source}", env=env)
    for origin in (f"{tmp_path}/*.whl", f"git+file://{source}"):
        install = f"pip install -q --force-reinstall --no-deps {origin}"
        use = "rtmask demo --clip typing && rtmask denoise talk.wav --overwrite"
        assert "neural: noise removed" in succeed(
            f"{activate} && {install} && {use}", cwd=elsewhere, env=env
        )
    for command in extras:
        succeed(f"{activate} && {command} --dry-run", cwd=source, env=env)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]
