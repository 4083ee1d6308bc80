"""The manual's code blocks, and ways to run them."""

import re
import shutil
import subprocess

from .conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [
    (page.name, language, code)
    for page in PAGES
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    )
]
COMMANDS = [
    line.split("#")[0].strip()
    for _, language, code in BLOCKS
    if language == "sh"
    for line in code.splitlines()
]
PROGRAMS = [(page, code) for page, language, code in BLOCKS if language == "python"]


def succeed(command, **options):
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def clone(folder):
    listed = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in listed.splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder
