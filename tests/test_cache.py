"""Compiled code is kept, and thrown away when a source file changes."""

import os
import shutil
import subprocess
import sys

from .conftest import ROOT

PROGRAM = """
from rtmask import gains
print(gains.smpr(1, 1, threshold_db=0, floor_db=-200), gains.mmse_sp(1, 1))
"""


def run(folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=folder,
        env=inherited | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return result.stdout.split(), "compiling" in result.stderr


def copy_package(folder):
    return shutil.copytree(
        ROOT / "rtmask", folder / "rtmask", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_an_edit_to_a_rule_or_to_what_it_calls_takes_effect(tmp_path):
    package = copy_package(tmp_path)
    assert run(tmp_path) == (["0.5", "0.75"], True)
    assert run(tmp_path) == (["0.5", "0.75"], False)

    rules = package / "stages" / "gains.py"
    rules.write_text(
        rules.read_text().replace("prior / (prior + threshold)", "prior / (3 * prior + threshold)")
    )
    assert run(tmp_path) == (["0.25", "0.75"], True)

    with (package / "jit" / "elementary.py").open("a") as file:
        file.write("# numba itself would not notice this\n")
    assert run(tmp_path)[1]


def test_it_works_where_it_cannot_write_beside_its_source(tmp_path):
    package = copy_package(tmp_path)
    # A file in the folder's place stops even root.
    for folder in (package, package / "stages"):
        (folder / "__pycache__").touch()
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert [run(tmp_path, **home) for _ in range(2)] == [
        (["0.5", "0.75"], True),
        (["0.5", "0.75"], False),
    ]
    nowhere = dict.fromkeys(home, str(package / "__pycache__"))
    assert run(tmp_path, **nowhere) == (["0.5", "0.75"], True)
