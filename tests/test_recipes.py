"""The manual's recipes for contributors work as written."""

import sys

from .manual import PROGRAMS, clone, succeed


def test_the_recipe_for_a_new_estimator(tmp_path):
    rule, entry = (code for page, code in PROGRAMS if page == "architecture.md")
    package = clone(tmp_path) / "rtmask"
    with (package / "stages" / "gains.py").open("a") as file:
        file.write(rule)
    settings = package / "settings.py"
    settings.write_text(
        settings.read_text().replace('"smpr": Estimator', entry + '"smpr": Estimator')
    )
    program = (
        "from rtmask import gains; print(gains.gain('power-subtraction', 1, 4, threshold_db=0))"
    )
    assert succeed(f'{sys.executable} -c "{program}"', cwd=tmp_path) == "0.75\n"
