import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import rtmask
from benchmarks.servers import isolation

ROOT = Path(__file__).parent.parent
RTMASK = [sys.executable, "-m", "rtmask"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl+C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests are picked by how their ids begin.
SLOW = (
    "tests/test_docs.py::test_command[python -m ",
    "tests/test_docs.py::test_installing",
    "tests/test_recipes.py",
    "tests/test_scores.py",
    "tests/test_stream.py::test_an_hour_changes_nothing[ne",
    "tests/test_tools.py::test_the_search",
    "tests/test_training.py",
)
IN_REAL_TIME = (
    "tests/live/",
    "tests/test_adapters.py",
    "tests/test_docs.py",
    "tests/test_examples.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)
        # A shared machine may stall for longer than any audio buffer. The summary lists each rerun.
        if item.nodeid.startswith(IN_REAL_TIME) and os.environ.get("CI"):
            item.add_marker(pytest.mark.flaky(reruns=1))


def need(*programs, linux_only=False):
    """Without a program its tests are skipped, except in CI."""
    if sys.platform != "linux" and linux_only:
        pytest.skip("needs Linux")
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{missing} not installed; see tools/check"
        )


def cli(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 120} | options
    return subprocess.run([*RTMASK, *map(str, arguments)], **options)


def main_after(setup, *arguments):
    """The command line, in a process that has first run `setup`."""
    program = f"import sys; {setup}; from rtmask.cli.main import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )


def assert_one_line_failure(result, *words):
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words), line


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    """So that no command under test prints that it is compiling."""
    from rtmask.live.bridge import callback_functions
    from rtmask.live.server.stream import relay_functions

    for preset in rtmask.PRESETS:
        rtmask.warm_up(preset)
    callback_functions()
    relay_functions()


@pytest.fixture(scope="session", autouse=True)
def _isolated():
    """So that no test reaches the developer's sound server, services or running rtmask."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        # On Windows the same variable may be how Wine finds the tests' own server.
        for name, value in isolation(folder).items():
            if name != "PULSE_SERVER" or sys.platform != "win32":
                patch.setenv(name, value)
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
