"""The cache only saves time: no state of it changes a result or stops a start."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import rtmask
from rtmask.jit import cache
from rtmask.jit.exclusive import LOCK

from .conftest import ROOT, assert_one_line_failure, cli

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or ulimit")

# A function of the package's own that compiles at once, since it needs no numba.
PROBE = """
from rtmask.jit.compiler import primitive
from .deeper.number import NUMBER

@primitive
def answer(builder, value: int) -> int:
    return builder.add(value, value.type(NUMBER))
"""
ASK = """
from rtmask.jit.compiler import entry_point
from rtmask.probe import answer
print(entry_point(answer)(40))
"""
COMPILED, CACHED = ("42", True), ("42", False)


@pytest.fixture
def package(tmp_path):
    copy = shutil.copytree(
        ROOT / "rtmask", tmp_path / "rtmask", ignore=shutil.ignore_patterns("__pycache__", "data")
    )
    (copy / "probe.py").write_text(PROBE)
    (copy / "deeper").mkdir()
    (copy / "deeper" / "number.py").write_text("NUMBER = 2")
    return copy


def start(package, program, **variables):
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(package.parent / "home"))
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", program],
        cwd=package.parent,
        env=inherited | home | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """What it printed, and whether it compiled."""
    output, errors = process.communicate(timeout=200)
    assert process.returncode == 0, errors
    return output.strip(), "compiling" in errors


def run(package, program=ASK, **variables):
    return finish(start(package, program, **variables))


def cached_file(package):
    (path,) = package.parent.rglob("answer-*")
    return path


def test_a_kernel_is_kept_and_then_runs_without_numba(package):
    program = """
import sys
from rtmask import gains
print(gains.smpr(1, 1, threshold_db=0, floor_db=-200), gains.mmse_sp(1, 1), "numba" in sys.modules)
"""
    assert run(package, program) == ("0.5 0.75 True", True)
    assert run(package, program) == ("0.5 0.75 False", False)


def test_an_edit_anywhere_takes_effect(package):
    assert [run(package), run(package)] == [COMPILED, CACHED]
    (package / "deeper" / "number.py").write_text("NUMBER = 3")
    assert run(package) == ("43", True)


def test_an_upgrade_under_a_running_program_leaves_no_wrong_code(package):
    number = package / "deeper" / "number.py"
    upgrade = f"import rtmask.jit.cache; open({str(number)!r}, 'w').write('NUMBER = 3')"
    assert run(package, upgrade + ASK) == ("43", True)
    number.write_text("NUMBER = 2")
    assert run(package) == COMPILED


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: b"",
        lambda code: code[:-1],
        lambda code: code[:96] + bytes(64) + code[160:],
        lambda code: code + b"\0",
    ],
    ids=["empty", "cut", "zeroed", "longer"],
)
def test_a_damaged_file_is_made_again(package, damage):
    run(package)
    path = cached_file(package)
    path.write_bytes(damage(path.read_bytes()))
    assert [run(package), run(package)] == [COMPILED, CACHED]


def test_code_for_another_processor_is_never_loaded(package):
    run(package, NUMBA_CPU_NAME="generic")
    foreign = cached_file(package).rename(package.parent / "foreign")
    assert run(package) == COMPILED
    foreign.replace(cached_file(package))
    assert run(package) == COMPILED


@posix_only
def test_a_full_disk_only_costs_time(package):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    output, errors = start(package, full + ASK).communicate()
    assert output == "42\n"
    assert "could not be saved; set NUMBA_CACHE_DIR" in errors
    assert [run(package), run(package)] == [COMPILED, CACHED]


def test_it_works_where_it_cannot_write_beside_its_source(package):
    (package / "__pycache__").touch()  # a file in the folder's place stops even root
    assert [run(package), run(package)] == [COMPILED, CACHED]
    assert run(package, NUMBA_CACHE_DIR=str(package / "__pycache__")) == COMPILED


def test_a_cache_built_into_an_image_is_read_after_a_move_and_without_writing(package):
    run(package)
    assert cached_file(package).stat().st_mode == (package / "probe.py").stat().st_mode
    moved = shutil.copytree(package, package.parent / "app" / "rtmask", copy_function=shutil.copy)
    read_only = """
import os, sys
def refuse(event, details):
    if event == "os.mkdir" or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse)"""
    assert run(moved, read_only + ASK) == CACHED


def test_first_starts_may_race(package):
    racers = [start(package, ASK) for _ in range(4)]
    assert {finish(racer)[0] for racer in racers} == {"42"}
    assert run(package) == CACHED


def test_old_versions_do_not_pile_up(package):
    root = package / "__pycache__" / "rtmask-kernels"
    for age in range(40):
        (root / str(age)).mkdir(parents=True)
        os.utime(root / str(age), (age, age))
    assert [run(package), run(package)] == [COMPILED, CACHED]
    assert len([*root.iterdir()]) == 16


@posix_only
def test_a_fork_while_another_thread_compiles_gives_a_working_child(package):
    program = """
import os, signal, sys, threading, time
from rtmask import gains
threading.Thread(target=gains.smpr, args=(1, 1)).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
if child := os.fork():
    sys.exit(os.waitpid(child, 0)[1])
signal.alarm(150)
print(gains.mmse_sp(1, 1), flush=True)
os._exit(0)
"""
    assert run(package, program)[0] == "0.75"


@posix_only
def test_ctrl_c_is_not_swallowed_by_the_compiler(package):
    # As when it lands in one of LLVM's callbacks, or in a finalizer.
    (package / "probe.py").write_text(
        PROBE.replace("    return", "    Interrupter()\n    return")
        + "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        + "class Interrupter:\n    def __del__(self): signal.raise_signal(signal.SIGINT)"
    )
    interrupted = start(package, ASK)
    assert interrupted.communicate()[0] == ""
    assert interrupted.returncode == -signal.SIGINT


def test_a_loaded_preset_does_not_wait_while_another_compiles():
    rtmask.denoise([0.0], 16000, estimator="smpo")
    with ThreadPoolExecutor(1) as pool, LOCK:
        pool.submit(rtmask.denoise, [0.0], 12300, estimator="smpo").result(timeout=60)


def test_a_disabled_compiler_is_named_in_one_line():
    result = cli("demo", "--no-play", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert_one_line_failure(result, "NUMBA_DISABLE_JIT")


def test_a_pickle_from_another_version_is_refused():
    saved = pickle.dumps(rtmask.Denoiser(16000))
    with pytest.raises(ValueError, match="another version of rtmask"):
        pickle.loads(saved.replace(cache.SOURCE_HASH.encode(), b"0" * 64))
    with pytest.raises(ValueError, match="another version of rtmask"):
        rtmask.Denoiser.__new__(rtmask.Denoiser).__setstate__(({}, b"as 0.1.0 wrote them"))
